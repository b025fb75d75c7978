"""A three-way merge of an output that a person has edited with the one that we would now write.

A file is cut into stretches of whole lines. The head of a stretch holds a segment, or all the
segments of a line, and its tail runs up to the next. The records have digests of what we last made
of each, which is all that a merge needs of the base. What we would write as before stays as the
person has it, byte for byte, with whatever they have added to it or taken from it.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from dragoman.formats.document import unicode_codec
from dragoman.projects.readback import Output, Unmatched
from dragoman.projects.records import FileRecord, Record, digest
from dragoman.text.lines import LINE_END, line_end_of
from dragoman.text.segments import Segment, spelt_out

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_WIDEST_GAP = 300  # characters of markup between two words of a segment

Lines = Sequence[str]


class Stretch(NamedTuple):
    indexes: list[int]  # of its records
    line: int
    head: Lines
    tail: Lines


def head_digest(lines: Lines) -> str:
    """A formatter may wrap a paragraph anew, and that is no edit."""
    text = "".join(lines)
    return digest(text[: len(text) - len(text.lstrip())] + " ".join(text.split()))


def digest_of(lines: Lines) -> str:
    """Of their text, and after a plus the number of blank lines at their end.

    An editor may change the line ends and the spaces before them, so those don't count.
    """
    text = "".join(line.rstrip() + "\n" for line in lines)
    blanks = next((n for n, line in enumerate(reversed(lines)) if line.strip()), len(lines))
    return f"{digest(text.rstrip())}+{blanks}"


def _have_the_same_text(one: str, other: str) -> bool:
    """Of two such digests."""
    return one.partition("+")[0] == other.partition("+")[0]


class Layout:
    """An output in stretches."""

    def __init__(self, output: Output):
        self.output = output
        # Bytes that are not UTF-8 pass through as they are.
        self.codec = unicode_codec(output.content)
        self.errors = "surrogateescape" if self.codec == "utf-8" else "surrogatepass"
        text = output.content.decode(self.codec, self.errors)
        self.mark = "\ufeff" if text.startswith("\ufeff") else ""
        lines = _LINE.findall(text.removeprefix(self.mark))
        self.line_end = line_end_of(text)

        def line_of(index: int) -> int:
            return output.found[index].place.line or 1

        in_order = sorted(output.found, key=lambda index: (line_of(index), index))
        groups = [(line, list(indexes)) for line, indexes in groupby(in_order, line_of)]
        starts = [*(line - 1 for line, _ in groups), len(lines)]
        self.start = lines[: starts[0]]
        self.stretches = []
        for (line, indexes), end_line in zip(groups, starts[1:], strict=True):
            own = lines[line - 1 : end_line]
            count = max(_lines_with(output.found[index], own) for index in indexes)
            self.stretches.append(Stretch(indexes, line, own[:count], own[count:]))
        self.by_record = {index: one for one in self.stretches for index in one.indexes}


def _lines_with(segment: Segment, lines: Lines) -> int:
    """How many of the lines it takes up. Some of its words may be hidden by escapes."""
    text, passed = "".join(lines), 0
    for word in re.findall(r"\w+", spelt_out(segment.content)):
        if (at := text.find(word, passed, passed + _WIDEST_GAP + len(word))) >= 0:
            passed = at + len(word)
    return 1 + len(LINE_END.findall(text, 0, passed))


def is_as_before(old: Record, ours: Stretch) -> bool:
    return (head_digest(ours.head), digest_of(ours.tail)) == (old.head, old.tail)


class Merge:
    """`ours` has the old translations wherever the source is the same, and `new` the corrected."""

    def __init__(
        self, base: FileRecord, theirs: Layout, ours: Layout, new: Layout, changed: set[int]
    ):
        self.base, self.theirs, self.ours, self.new = base, theirs, ours, new
        self.changed = changed  # the new records whose source is not their forerunner's
        self.kept: set[int] = set()
        """The new records whose lines are the person's."""
        self._added_lines = {segment.place.line for segment in theirs.output.added}

    def run(self, forerunners: Mapping[int, int]) -> bytes:
        """`forerunners` has the index of the old record for that of each new one that has one."""
        start = self._between(self.base.start, self.theirs.start, self.ours.start, 1)
        parts, used = [start], set()
        for stretch in self.ours.stretches:
            olds = [forerunners[index] for index in stretch.indexes if index in forerunners]
            old = next((one for one in olds if self.base.records[one].head), None)
            own = None if old is None else self.theirs.by_record.get(old)
            if old is None or (own and own.line in used):
                parts += self._written(self._corrected(stretch)), self._written(stretch.tail)
            elif own:
                used.add(own.line)
                parts += self._merged(self.base.records[old], own, stretch)
            elif not is_as_before(self.base.records[old], stretch):
                raise Unmatched(f"it lacks a segment that has changed, near line {stretch.line:,}")
        for own in self.theirs.stretches:
            if own.line not in used and self._has_edited_tail(own):
                raise Unmatched(f"line {own.line:,} is to go, but what follows it has been edited")

        lines = [line for part in parts for line in part]
        ended = [
            line if line.endswith(("\n", "\r")) else line + self.theirs.line_end
            for line in lines[:-1]
        ]
        text = self.theirs.mark + "".join([*ended, *lines[-1:]])
        return text.encode(self.theirs.codec, self.theirs.errors)

    def _has_edited_tail(self, own: Stretch) -> bool:
        plain = [digest_of([]), *(self.base.records[index].tail for index in own.indexes)]
        return not any(_have_the_same_text(digest_of(own.tail), one) for one in plain)

    def _merged(self, old: Record, theirs: Stretch, ours: Stretch) -> tuple[Lines, Lines]:
        tail = self._between(old.tail, theirs.tail, ours.tail, theirs.line + len(theirs.head))
        if head_digest(ours.head) == old.head and self.changed.isdisjoint(ours.indexes):
            self.kept.update(ours.indexes)
            return theirs.head, tail

        is_edited = head_digest(theirs.head) not in (old.head, head_digest(ours.head))
        is_corrected = any(self.base.records[index].is_corrected for index in theirs.indexes)
        has_added = self._added_lines.intersection(
            range(theirs.line, theirs.line + len(theirs.head))
        )
        if is_edited and (has_added or not is_corrected):
            raise _both_changed(theirs.line)
        return self._written(self._corrected(ours)), tail

    def _corrected(self, ours: Stretch) -> Lines:
        new = self.new.by_record.get(ours.indexes[0], ours)
        return new.head if new.indexes == ours.indexes else ours.head

    def _between(self, base: str, theirs: Lines, ours: Lines, line: int) -> Lines:
        """Lines that hold no segment of ours."""
        if digest_of(ours) in (base, digest_of(theirs)):
            return theirs
        if _have_the_same_text(digest_of(theirs), base):
            return self._written(ours)
        if _have_the_same_text(digest_of(ours), base):  # such as after a note at the file's end
            needs_blank = ours and theirs and theirs[-1].strip() and not ours[-1].strip()
            return [*theirs, self.theirs.line_end] if needs_blank else theirs
        raise _both_changed(line)

    def _written(self, lines: Lines) -> Lines:
        return [LINE_END.sub(self.theirs.line_end, line) for line in lines]


def _both_changed(line: int) -> Unmatched:
    return Unmatched(f"at line {line:,}, both it and its source have changed outside the text")
