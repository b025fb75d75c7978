"""HTML. The translations are spliced into the source, so all else stays byte for byte."""

import html
import re
from dataclasses import replace
from html.parser import HTMLParser
from itertools import accumulate, pairwise
from typing import NamedTuple

import webencodings

from dragoman.documents.job import Job
from dragoman.text.segments import Code, Kind, Segment, text_of, tidied

INLINE = {"a", "abbr", "b", "bdi", "bdo", "big", "cite", "data", "del", "dfn", "em", "font", "i"}
INLINE |= {"ins", "label", "mark", "nobr", "q", "s", "small", "span", "strike", "strong", "sub"}
INLINE |= {"sup", "time", "u"}
_INLINE_VOID = {"br", "img", "input", "wbr"}
_VOID = _INLINE_VOID | {"area", "base", "col", "embed", "hr", "link", "meta", "source", "track"}
_KEPT_INLINE = {"code", "kbd", "samp", "tt", "var", "svg", "math"}
_KEPT = {*_KEPT_INLINE, "pre", "script", "style", "textarea"}
_UNCLOSED = {"p", "li", "dt", "dd", "td", "th", "tr", "option"}  # the next of its kind ends it
_ATTRIBUTE = re.compile(r"""(\s)([^\s=/>]+)(\s*=\s*)("[^"]*"|'[^']*'|[^\s>]+)""")
_SPACES = " \t\r\n\f"


class _Token(NamedTuple):
    kind: str  # text, start, end, empty or other
    tag: str
    attributes: dict[str, str]


class _Tokeniser(HTMLParser):
    def __init__(self, text: str):
        super().__init__()
        self.lines = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        self.tokens, self.starts = [_Token("other", "", {})], [0]
        self.feed(text)
        if self.rawdata.startswith("<"):  # a tag or comment that never ends, as browsers take it
            self._add("other")
        else:
            self.close()
        self.sources = [text[a:b] for a, b in pairwise([*self.starts, len(text)])]

    def _add(
        self, kind: str, tag: str = "", attributes: list[tuple[str, str | None]] | None = None
    ) -> None:
        line, column = self.getpos()
        self.starts.append(self.lines[line - 1] + column)
        self.tokens.append(_Token(kind, tag, {key: value or "" for key, value in attributes or ()}))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("empty" if tag in _VOID else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("empty", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._add("end", tag)

    def handle_data(self, data: str) -> None:
        self._add("text")

    def handle_comment(self, data: str) -> None:
        self._add("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def translate(content: bytes, job: Job) -> bytes:
    declared = re.search(rb"""<meta[^<>]*charset\s*=\s*["']?([\w-]+)""", content[:4096], re.I)
    found = webencodings.lookup(declared[1].decode()) if declared else None
    if found and not found.name.startswith(("utf-16", "replacement")):  # as browsers have it
        job = replace(job, encoding=found.name)
    text, mark = job.decode(content)
    encoding = "utf-8" if mark else webencodings.lookup(job.encoding).codec_info.name
    return (mark + translate_markup(text, job)).encode(encoding, "xmlcharrefreplace")


def translate_markup(text: str, job: Job) -> str:
    try:
        parsed = _Tokeniser(text)
    except AssertionError:  # Python's parser gives up on this one thing
        line = text.count("\n", 0, text.find("<![")) + 1
        raise job.damaged(line, "a section that starts with <![ is broken. Mend it") from None
    tokens, sources = parsed.tokens, parsed.sources
    kept = _kept(tokens)
    _translate_attributes(tokens, sources, kept, job)
    segments: list[list[str | Code]] = [[]]
    places: list[list[int]] = [[]]  # the tokens of each segment
    previous = ""  # the element that has just ended
    for number, (token, source) in enumerate(zip(tokens, sources, strict=True)):
        first = tokens[kept.get(number, number)]
        if first.tag and first.tag not in {*INLINE, *_INLINE_VOID, *_KEPT_INLINE}:
            segments.append([])
            places.append([])
            continue
        if token.kind == "start" and token.tag == previous == "a":  # a menu is no sentence
            segments.append([])
            places.append([])
        if source.strip():
            previous = token.tag if token.kind == "end" else ""
        places[-1].append(number)
        if kept.get(number) == number:
            segments[-1].append(Code("word", [source]))
        elif number in kept:
            segments[-1][-1].value.append(source)  # type: ignore[union-attr]
        elif token.kind == "text":
            segments[-1] += _text(source)
        else:
            segments[-1].append(
                Code(_kind(token), [source], token.tag if token.tag in INLINE else None)
            )
    work = [(own, tidied(s)) for own, s in zip(places, segments, strict=True) if text_of(s).strip()]
    for (own, old), new in zip(work, job.translate([s for _, s in work]), strict=True):
        if new != old:
            sources[own[0] : own[-1] + 1] = [_written(new), *[""] * (len(own) - 1)]
    return "".join(sources)


def _kind(token: _Token) -> Kind:
    if token.tag == "br":
        return "break"
    kinds: dict[str, Kind] = {"start": "open", "end": "close"}
    return kinds.get(token.kind, "mark") if token.tag in INLINE else "mark"


def _kept(tokens: list[_Token]) -> dict[int, int]:
    """The tokens of the elements that are not to be translated, each with its element's first."""
    kept: dict[int, int] = {}
    unclosed: list[str] = []
    first = depth = -1
    for number, (kind, tag, attributes) in enumerate(tokens):
        is_sibling = kind == "start" and tag in _UNCLOSED and unclosed[-1:] == [tag]
        if is_sibling or (kind == "end" and tag in unclosed[-100:]):
            while unclosed.pop() != tag:
                pass
            if len(unclosed) <= depth:
                kept |= {number: first} if kind == "end" and len(unclosed) == depth else {}
                first = depth = -1
        refuses = attributes.get("translate", "").lower() == "no"
        refuses |= "notranslate" in attributes.get("class", "").split()
        if first < 0 and kind == "start" and (refuses or tag in _KEPT):
            first, depth = number, len(unclosed)
        if first >= 0 or refuses:
            kept[number] = number if first < 0 else first
        unclosed += [tag] if kind == "start" else []
    return kept


def _text(source: str) -> list[str | Code]:
    """The source's own line ends are wraps."""
    parts = re.split(f"(?<![ \t\f])([ \t\f]*+[\r\n][{_SPACES}]*+)", source)
    return [
        Code("wrap", [part]) if number % 2 else html.unescape(part)
        for number, part in enumerate(parts)
    ]


def _written(segment: Segment) -> str:
    return "".join(
        html.escape(item, quote=False).replace("\xa0", "&nbsp;")
        if isinstance(item, str)
        else "".join(item.value)
        for item in segment
    )


def _translate_attributes(
    tokens: list[_Token], sources: list[str], kept: dict[int, int], job: Job
) -> None:
    work = []
    for number, (_, tag, attributes) in enumerate(tokens):
        if not attributes or number in kept:
            continue
        names = ["alt", "title", "placeholder", "aria-label"]
        if tag == "meta" and attributes.get("name", "").lower() == "description":
            names.append("content")
        if tag == "input" and attributes.get("type", "").lower() in ("button", "reset", "submit"):
            names.append("value")
        work += [(number, name, attributes[name]) for name in names if attributes.get(name)]
        if tag == "html" and job.languages and attributes.get("lang"):
            job.check_languages(attributes["lang"])
            for name in ("lang", "xml:lang"):
                sources[number] = _with_attribute(sources[number], name, job.languages[1])
    for (number, name, old), new in zip(work, job.translate([[w[2]] for w in work]), strict=True):
        if text_of(new) != old:
            sources[number] = _with_attribute(sources[number], name, text_of(new))


def _with_attribute(tag: str, name: str, value: str) -> str:
    def changed(found: re.Match[str]) -> str:
        is_it = found[2].lower() == name
        return f'{found[1]}{found[2]}{found[3]}"{html.escape(value)}"' if is_it else found[0]

    return _ATTRIBUTE.sub(changed, tag)
