"""Plain text: line by line, but for paragraphs that were wrapped to a width."""

import re

from dragoman.documents.job import Job
from dragoman.text.segments import Code

_WIDTHS = range(40, 121)  # of a wrapped file's longest line


def translate(content: bytes, job: Job) -> bytes:
    text, mark = job.decode(content)
    parts = re.split(r"(\r*\n)" if "\n" in text else "(\r)", text)
    lines, ends = parts[::2], ["", *parts[1::2]]  # each line, and the line end before it
    width = max(len(line.rstrip()) for line in lines)
    is_prose = width in _WIDTHS and not text.islower()
    segments: list[list[str | Code]] = []
    gaps = []
    for line, end, before in zip(lines, ends, ["", *lines], strict=False):
        if is_prose and _goes_on(before, line, width):
            last, rest = str(segments[-1].pop()), line.lstrip()
            gap = last[len(last.rstrip()) :] + end + line[: -len(rest)]
            segments[-1] += last.rstrip(), Code("wrap", gap), rest
        else:
            segments.append([line])
            gaps.append(end)
    translated = zip(gaps, job.translate(segments), strict=True)
    items = (item for gap, segment in translated for item in (gap, *segment))
    return (mark + "".join(x if isinstance(x, str) else x.value for x in items)).encode()


def _goes_on(line: str, following: str, width: int) -> bool:
    """Whether the line ends in mid-sentence, for want of room."""
    first = "".join(following.split(maxsplit=1)[:1])
    is_full = len(line.rstrip()) + len(first) >= 0.85 * width
    is_open = not re.search(r"""[.!?:]["'”’)]*\s*$""", line)
    return bool(line.strip()) and is_full and is_open and first[:1].islower()
