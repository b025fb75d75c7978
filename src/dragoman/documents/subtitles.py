"""SRT and WebVTT. Only the lines of a cue's text are replaced, so all else stays byte for byte."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.documents.job import Job
from dragoman.text.segments import Code, Segment, text_of, tidied

_TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,:]\d{1,3})?"
_TIMING = re.compile(rf"\s*({_TIME})\s*-->\s*({_TIME})(?![\d:.,])")
_TAG = re.compile(r"(<(/?)([A-Za-z]\w*|\d[\d:.]+)[^<>]*>|\{\\[^{}]*\})")
_NEW_VOICE = re.compile(r"[-–—♪(\[]|>>|&gt;|[A-Z][A-Z ]+:")
_ENDED = re.compile(r"""[.!?♪)\]。！？]["'”’]*$""")

_LONGEST_PAUSE, _MOST_LINES = 2.0, 12  # seconds, and lines, within one sentence


class _Line(NamedTuple):
    number: int  # from 0
    cue: int
    start: float
    end: float


def translate(content: bytes, job: Job) -> bytes:
    text, mark = job.decode(content)
    parts = re.split(r"(\r*\n|\r)", text)
    lines, ends, is_vtt = parts[::2], [*parts[1::2], ""], job.name.lower().endswith(".vtt")
    if is_vtt and not text.startswith("WEBVTT"):
        raise job.damaged(1, "a WebVTT file starts with WEBVTT. Add that line")
    groups: list[list[_Line]] = []
    for line in _spoken_lines(lines, is_vtt, job):
        if groups and len(groups[-1]) < _MOST_LINES and _goes_on(groups[-1][-1], line, lines):
            groups[-1].append(line)
        else:
            groups.append([line])
    segments = [_segment([lines[line.number] for line in group], is_vtt) for group in groups]
    for group, old, new in zip(groups, segments, job.translate(segments), strict=True):
        if old == new:
            continue
        written = _written(new, is_vtt)
        for place, line in enumerate(group):
            lines[line.number] = written[place]
            # A short translation may leave a line empty, which would end its cue.
            if not written[place].strip():
                if any(written[n].strip() for n, own in enumerate(group) if own.cue == line.cue):
                    lines[line.number] = ends[line.number] = ""
                else:  # the cue before stays on the screen
                    nearest = next(filter(str.strip, [*written[place::-1], *written]))
                    lines[line.number] = written[place] = _TAG.sub("", nearest)
    return (mark + "".join(map(str.__add__, lines, ends))).encode()


def _spoken_lines(lines: list[str], is_vtt: bool, job: Job) -> Iterator[_Line]:
    cue: _Line | None = None
    is_aside, is_over = is_vtt, False  # in WebVTT's header, a note or a style; past a blank line
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
        if timing := _TIMING.match(line):
            cue = _Line(number, number, *map(_seconds, timing.groups()))
            is_aside = is_over = False
        elif not (line if is_vtt else line.strip()):
            is_aside, is_over = False, True
        elif is_aside or (is_over and is_vtt and re.match(r"(NOTE|STYLE|REGION)\b", line)):
            is_aside = True
        elif _TIMING.match(following) and (not cue or is_over or line.strip().isdigit()):
            continue  # a cue's number or name
        elif re.match(r"\s*\d+:\d+\S*\s*-+>|\s*\S+\s*-->\s*\d+:", line):
            raise job.damaged(number + 1, "this timing is not like 00:01:02,500 --> 00:01:04,000")
        elif not cue or (is_over and (is_vtt or line.strip().isdigit())):
            raise job.damaged(
                number + 1, "no cue's timing goes with this. Add it, or remove the line"
            )
        elif line.strip():
            yield cue._replace(number=number)


def _seconds(time: str) -> float:
    numbers = [float(part) for part in time.replace(",", ".").split(":")[:3]]
    return sum(number * 60.0**power for power, number in enumerate(reversed(numbers)))


def _goes_on(line: _Line, following: _Line, lines: list[str]) -> bool:
    before, after = (_TAG.sub("", lines[one.number]).strip() for one in (line, following))
    if not (before and after) or _ENDED.search(before) or _NEW_VOICE.match(after):
        return False
    if line.cue == following.cue:  # a capital after a word like "the" or "to" is a name's
        return not after[0].isupper() or not before.split()[-1][0].isupper()
    is_soon = 0 <= following.start - line.end <= _LONGEST_PAUSE
    return is_soon and (not after[0].isupper() or before[-1] == "," or after.startswith("I "))


def _segment(lines: list[str], is_vtt: bool) -> Segment:
    items: list[str | Code] = []
    for line in lines:
        items += [Code("wrap", "\n")] if items else []
        parts = _TAG.split(line.strip() if len(lines) > 1 else line)
        for text, tag, closes, name in zip(*[iter([*parts, "", "", ""])] * 4, strict=True):
            text = html.unescape(text) if is_vtt else text
            if (dash := re.match(r"\s*(?:[-–—]|>>)\s*", text)) and not text_of(items).strip():
                items.append(Code("mark", _escaped(dash[0], is_vtt)))
                text = text[dash.end() :]
            items.append(text)
            if tag and name and not name[0].isdigit():
                # Its own line's number is in its name, so that a pair stays within the line.
                items.append(Code("close" if closes else "open", tag, (name.lower(), line)))
            elif tag:
                items.append(Code("mark", tag))
    return tidied(items)


def _escaped(text: str, is_vtt: bool) -> str:
    return html.escape(text, quote=False) if is_vtt else text.replace("-->", "→")


def _written(segment: Segment, is_vtt: bool) -> list[str]:
    lines = [""]
    for item in segment:
        if isinstance(item, str):
            lines[-1] += _escaped(item.replace("\n", " ").replace("\r", " "), is_vtt)
        elif item.kind == "wrap":
            lines.append("")
        else:
            lines[-1] += item.value
    return lines
