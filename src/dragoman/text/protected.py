"""Finding what in a text must not be translated: placeholders, addresses, code, emoji and tags."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from dragoman.text.segments import MARKER, Code, Kind, Segment, Verbatim

_MAY_HAVE_ANY = re.compile(
    r"[%{$<&@_`\\/\u203c\u2049\u20e3-\u2bff\ufe0f\U0001f000-\U0001faff\U000e0000-\U0010ffff]"
    r"|\(\)|--|www\."
)
_NESTED = r"\{(?:[^{}]|\{[^{}]*+\})*+\}"
_IN_URL = r"[^\s<>\"()\u2018-\u201f\u3000-\u303f\uff00-\uffef\U0001f000-\U0010ffff]"
_WORDS = [
    # Addresses
    rf"\b(?:[a-z][a-z0-9+]{{1,15}}://|www\.)(?:{_IN_URL}|\({_IN_URL}*+\))+(?<![.,;:!?'\]»])",
    r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+",
    r"(?<!\w)@\w+",
    # Placeholders: C's, Python's, Qt's and Windows', then those in braces, then the shell's
    r"%[A-Z_]{2,}%|%%",
    r"(?<!\d)%(?:\([^()\n]*+\)|\d+\$)?[-+#']?(?:\d++|\*)?(?:\.(?:\d++|\*))?(?:hh?|ll?|[zjL])?[a-zA-Z@]",
    r"(?<!\d)%\d+",
    r"\$?\{\{[^{}\n]*+\}\}+|\{%[^{}\n]*+\}|[$%#]?\{[^{}\s]*+\}",
    rf"\{{ *\w++ *[,:!](?:[^{{}}\n]|{_NESTED})*+\}}",
    r"(?<!\w)\$[A-Za-z_]\w*",
    r"&(?:[A-Za-z]\w{1,30}|#\d{1,7}|#x[\dA-Fa-f]{1,6});",
    # Code: in backticks, names, paths, flags and escapes
    r"``[^`\n]++``|`[^`\n]++`",
    r"(?<![\w.])(?=[\w.]*?(?:[A-Za-z\d]_+[A-Za-z\d]|\w\(\)))\w++(?:\.\w++)*+(?:\(\))?",
    r"(?<![\w/.~<])(?:~|\.{1,2})?/[\w.-]++(?:/[\w.-]*\w)+/?|\b[A-Z]:\\[\w.\\-]*[\w\\]",
    r"(?<!\S)--[a-z][a-z-]*[a-z]\b|\\[nrt]",
    MARKER.pattern,
]
_PICTURE = r"[\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]"
_EMOJI = (
    rf"(?:{_PICTURE}|[\d#*]\ufe0f?\u20e3|[^\w\s]\ufe0f)(?:\u200d.|[\ufe0f\U000e0020-\U000e007f])*"
)
_ATTRIBUTE = r"""\s++[\w:-]++(?:=(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)|(?=\s*/?>))"""
_UNNUMBERED = re.compile(r"%(?![({%]|\d+(?:\$|$)|[A-Z_]{2,}%)|\{[}:!]")
_COUNT = re.compile(r"%.*[diuf]|[%${#(]+(?:n|\w*(?:count|num|number|total|size))(?![a-z]).*", re.I)


@cache
def _pattern() -> re.Pattern[str]:
    tag = rf"<(?P<closes>/)?(?P<name>[A-Za-z0-9][\w:-]*+)(?:{_ATTRIBUTE})*+\s*+/?>"
    words = "|".join(_WORDS)
    return re.compile(rf"(?P<tag>{tag})|(?P<emoji>(?:{_EMOJI})+)|(?:{words})+", re.ASCII)


def protect(segment: Segment, number: str = "number") -> Segment:
    """With a `Verbatim` code for each such thing in its strings. `number` is a count's role."""
    if not any(isinstance(item, str) and _MAY_HAVE_ANY.search(item) for item in segment):
        return segment
    text = "".join(item for item in segment if isinstance(item, str))
    closed = {name.lower() for name in re.findall(r"</([\w:-]+)", text)}
    return [
        part
        for item in segment
        for part in (_parts(item, closed, number) if isinstance(item, str) else [item])
    ]


def in_order(text: str, words: Mapping[str, Code]) -> str:
    """Placeholders such as %s and {} are filled by their order, so their markers must keep it."""
    ordered = {
        marker
        for marker, code in words.items()
        if isinstance(code, Verbatim) and _UNNUMBERED.match(code.value)
    }
    turns = iter(sorted(marker for marker in MARKER.findall(text) if marker in ordered))
    return MARKER.sub(lambda found: next(turns) if found[0] in ordered else found[0], text)


def _parts(text: str, closed: set[str], number: str) -> Iterator[str | Code]:
    done = 0
    for found in _pattern().finditer(text):
        (start, end), name = found.span(), (found["name"] or "").lower()
        before, after = text[max(0, start - 1) : start], text[end : end + 2]
        kind: Kind = "word"
        if name == "br":
            kind = "break"
        elif name in closed:
            kind = "close" if found["closes"] else "open"
        elif found["tag"] and not (before == " " and after[:1] in " .,:;"):  # else as in <file>
            kind = "mark"
        elif found["emoji"] and not (start and after.lstrip()[:1].islower()):
            kind = "mark"  # it adorns the sentence, where otherwise it stands for a word
            start -= before == " " and start > done
            end += not start and after[:1] == " "
        role = number if _COUNT.fullmatch(found[0][:60]) else None
        yield from (
            text[done:start],
            Verbatim(kind, text[start:end], role if kind == "word" else name),
        )
        done = end
    yield text[done:]
