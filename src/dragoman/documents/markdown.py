"""Markdown, with GitHub's tables. Translations are spliced in where tree-sitter finds the text."""

import html
import re
from collections.abc import Iterator

import tree_sitter_markdown as grammars
from tree_sitter import Language, Node, Parser

from dragoman.documents.html import INLINE, translate_markup
from dragoman.documents.job import Job
from dragoman.text.segments import LINK, Code, Segment, text_of, tidied

MAX_INDENT = 200
"""Columns of spaces, > and list marks before a line's text. The parser has no room for more."""

_CONTAINERS = re.compile(r"(?:[ >]|(?:[-*+]|\d{1,9}[.)]) )*+")
_DELIMITED = ("emphasis", "strong_emphasis", "strikethrough")
_LINKS = (
    "inline_link",
    "full_reference_link",
    "collapsed_reference_link",
    "shortcut_link",
    "image",
)
_WORDS = ("code_span", "uri_autolink", "email_autolink", "latex_block")
_TAGS = {"*": "em", "_": "em", "**": "strong", "__": "strong"}
_SPECIAL = "\\`*_[]<|~$&"

Items = Iterator[str | Code]


def translate(content: bytes, job: Job) -> bytes:
    text, mark = job.decode(content)
    end = "\n" if "\n" in text else "\r"
    text = text.replace(end, "\n").replace("\0", "\ufffd")  # the latter is CommonMark's rule
    for number, line in enumerate(text.expandtabs(4).splitlines(), start=1):
        if (indent := _CONTAINERS.match(line)) and MAX_INDENT < indent.end() < len(line):
            raise job.damaged(number, f"it is nested over {MAX_INDENT} columns deep. Flatten it")
    source = text.encode() + b"\n"
    blocks = _blocks(Parser(Language(grammars.language())).parse(source).root_node)
    labels = {
        _label(source[n.start_byte + 1 : n.end_byte - 1]) for n in blocks if n.type == "link_label"
    }
    reader = _Inline(source, labels)
    nodes = [node for node in blocks if node.type in ("inline", "pipe_table_cell")]
    segments = [reader.segment(node) for node in nodes]
    changes = {
        node.byte_range: _written(new, old, source[node.start_byte : node.end_byte].decode())
        for node, old, new in zip(nodes, segments, job.translate(segments), strict=True)
        if old != new
    }
    for node in (node for node in blocks if node.type == "html_block"):
        changes[node.byte_range] = translate_markup(source[slice(*node.byte_range)].decode(), job)
    parts, done = [mark.encode()], 0
    for (start, stop), written in sorted(changes.items()):
        parts += source[done:start], written.encode()
        done = stop
    return b"".join([*parts, source[done:]]).removesuffix(b"\n").replace(b"\n", end.encode())


def _blocks(root: Node) -> list[Node]:
    found, waiting = [], [root]
    while waiting:
        found.append(node := waiting.pop())
        waiting += () if node.type in ("inline", "pipe_table_cell") else node.named_children
    return found


def _label(name: bytes) -> bytes:
    return b" ".join(name.lower().split())


class _Inline:
    def __init__(self, document: bytes, labels: set[bytes]):
        self.document, self.labels = document, labels
        self.parser = Parser(Language(grammars.inline_language()))

    def segment(self, block: Node) -> Segment:
        self.source = self.document[block.start_byte : block.end_byte]
        blanked = bytearray(self.source)  # the > of a quotation is not the inline parser's business
        for child in (child for child in block.children if child.type == "block_continuation"):
            start, end = (place - block.start_byte for place in child.byte_range)
            blanked[start:end] = b" " * (end - start)
        self.blanked = bytes(blanked)
        root = self.parser.parse(self.blanked).root_node
        return tidied(_without_kept(self._within(root, 0, len(blanked), 0)))

    def _raw(self, start: int, end: int) -> str:
        return self.source[start:end].decode()

    def _within(self, parent: Node, start: int, end: int, depth: int) -> Items:
        for node in parent.named_children:
            if start <= node.start_byte and node.end_byte <= end:
                yield from self._text(start, node.start_byte)
                start = node.end_byte
                if node.type == "hard_line_break":  # with the next line's indent
                    start += len(self.blanked[start:end]) - len(
                        self.blanked[start:end].lstrip(b" \t")
                    )
                    yield Code("break", self._raw(node.start_byte, start))
                else:
                    yield from self._node(node, depth + 1)
        yield from self._text(start, end)

    def _text(self, start: int, end: int) -> Items:
        for wrap in re.compile(rb"(?<![ \t])[ \t]*+\r?\n[ \t]*+").finditer(
            self.blanked, start, end
        ):
            yield from (self._raw(start, wrap.start()), Code("wrap", self._raw(*wrap.span())))
            start = wrap.end()
        yield self._raw(start, end)

    def _node(self, node: Node, depth: int) -> Items:
        (start, end), raw = node.byte_range, self._raw(*node.byte_range)
        inner = next(
            (n for n in node.children if n.type in ("link_text", "image_description")), None
        )
        if node.type in _DELIMITED and depth < 50:
            size = 2 if node.type == "strong_emphasis" else 1
            yield Code("open", raw[:size], node.id)
            yield from self._within(node, start + size, end - size, depth)
            yield Code("close", raw[-size:], node.id)
        elif node.type in _LINKS and inner and depth < 50 and not raw.startswith(("[^", "[!")):
            name, closing = self._raw(*inner.byte_range), self._raw(inner.end_byte, end)
            if closing in ("]", "][]") and _label(name.encode()) in self.labels:
                closing = f"][{name}]"  # its text was its label too
            yield Code("open", self._raw(start, inner.start_byte), LINK)
            yield from self._within(inner, *inner.byte_range, depth)
            yield Code("close", closing, LINK)
        elif node.type == "inline_link" and inner and depth < 50:  # a badge: an image within a link
            yield Code("word", raw)
        elif node.type == "html_tag":
            name = "".join(re.findall(r"^</?(\w+)", raw)).lower()
            is_kept = name in ("code", "kbd", "samp") or re.search(
                "translate=.?no|notranslate", raw
            )
            if raw.startswith("</"):
                yield Code("close", raw, name)
            elif is_kept or name in INLINE:
                yield Code("open", raw, (name,) if is_kept else name)
            else:
                yield Code("break" if name == "br" else "mark", raw)
        elif node.type == "backslash_escape":
            yield raw[1:]
        elif node.type.endswith("_reference"):
            yield html.unescape(raw)
        elif node.type == "latex_block" and re.search(
            r"^\$\d.*\s\$$", raw, re.DOTALL
        ):  # two prices
            yield from self._text(start, end)
        else:
            yield Code("word" if node.type in _WORDS else "mark", raw)


def _without_kept(items: Items) -> Items:
    """An element that is not to be translated becomes one word."""
    for item in items:
        if isinstance(item, Code) and isinstance(item.name, tuple):
            parts = [item.value]
            for inner in items:
                parts.append(inner if isinstance(inner, str) else inner.value)
                if isinstance(inner, Code) and inner.kind == "close" and inner.name == item.name[0]:
                    break
            item = Code("word", "".join(parts))
        yield item


def _with_safe_emphasis(segment: Segment) -> Segment:
    """Asterisks count only beside the right neighbours, not as in **注：**这. Tags always do."""
    texts = [" ", *(item if isinstance(item, str) else item.value for item in segment), " "]
    ends = {
        place: item
        for place, item in enumerate(segment, start=1)
        if isinstance(item, Code) and item.kind in ("open", "close") and item.value in _TAGS
    }
    unsafe = set()
    for place, item in ends.items():
        before, after = texts[place - 1][-1], texts[place + 1][0]
        outside, inside = (before, after) if item.kind == "open" else (after, before)
        is_glued = outside.isalnum() and ("_" in item.value or not inside.isalnum())
        touches = any(ends.get(place + step, item).kind != item.kind for step in (-1, 1))
        if inside.isspace() or is_glued or touches:
            unsafe.add(item.name)
    safe = list(segment)
    for place, item in ends.items():
        if item.name in unsafe:
            safe[place - 1] = Code("mark", f"<{'/' * (item.kind == 'close')}{_TAGS[item.value]}>")
    return safe


def _written(segment: Segment, old: Segment, original: str) -> str:
    """What the model has written stays text, and starts no list, heading or paragraph."""
    bare = set(re.sub(r"&#?\w+;", "", original)) - set(re.findall(r"\\(.)", original))
    harmless = bare & set(text_of(old))  # it was plain text before, as in a URL
    escapes = {ord(c): f"\\{c}" for c in _SPECIAL if c not in harmless}
    parts, is_line_start, rest = [], True, len(text_of(segment).strip())
    for item in _with_safe_emphasis(segment):
        if isinstance(item, str):
            text = item.replace("\n", " ").translate(escapes)
            if is_line_start:
                text = re.sub(
                    r"^( *)(?:(\d+)(?=[.)](?: |$))|(?=[-+#=]+(?: |$)|>))", r"\1\2\\", text
                )
            parts.append(text)
            is_line_start = is_line_start and not text.strip()
        elif item.kind == "wrap" and is_line_start:
            continue
        else:
            if item.value.startswith("[") and parts and parts[-1].endswith("!"):  # not an image
                parts[-1] = parts[-1][:-1] + "\\!"
            parts.append(item.value)
            is_line_start = "\n" in item.value and item.kind in ("wrap", "break")
    return "".join(parts[:-1] if is_line_start and rest and len(parts) > 1 else parts)
