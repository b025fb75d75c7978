"""One document's update: what is due to be translated, and what is then written."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from dragoman import formats
from dragoman.formats.document import SourceFile
from dragoman.projects.merging import Layout, Merge, digest_of, head_digest, is_as_before
from dragoman.projects.pairing import Text, are_keys, pair_by_key, pair_up
from dragoman.projects.readback import Output, Unmatched, is_archive, quietly, segments_of
from dragoman.projects.records import (
    FileRecord,
    Record,
    digest,
    identity_of,
    retired,
    seen_as,
    spelt,
    with_outdated,
)
from dragoman.system.errors import counted, opening, warn
from dragoman.text.segments import Code, Segment, Translated, spelt_out

_MOST_LACKING = 0.5  # of a text's segments. With more gone, it is another text


class Known(NamedTuple):
    """All that an update starts from."""

    source: SourceFile
    output: bytes | None  # as it is now, if there is one
    old: FileRecord | None
    corrections: Mapping[Hashable, Record]  # of the whole project
    is_in_memory: Callable[[Segment], bool]


class Result(NamedTuple):
    content: bytes
    record: FileRecord
    translations: list[Translated]  # of all its segments
    fresh: list[Translated]  # of those that were due
    may_lose: bool = False  # whether the old output may have edits that the new one lacks


class Update(Protocol):
    @property
    def due(self) -> Sequence[Segment]: ...

    def finish(self, translations: Sequence[Translated]) -> Result:
        """Raises `Unmatched` if a person's work would be lost."""

    @property
    def so_far(self) -> FileRecord | None:
        """The old records with the corrections that were found, for when it cannot finish."""


class DocumentUpdate:
    def __init__(self, known: Known):
        self.source, self.output = known.source, known.output
        self.document = formats.extract(self.source)
        self.segments = self.document.segments
        self.old = known.old or FileRecord("")
        self.is_adopted = known.old is None and self.output is not None
        self.theirs: Output | None = None
        self.before = self.records = self.old.records  # without the new corrections, and with

        self._unchanged = self._if_unchanged(known)
        if self._unchanged:
            self.due: list[Segment] = []
            return
        if self.output is not None and self.is_adopted:
            self.before = self.records = self._adopt(self.output)
        elif self.output is not None:
            self.theirs = Output.edited(self.output, self.source, self.before)
            self._check_is_the_same_text(self.theirs)
            self.records = self.theirs.with_corrections(self.before, self.source)

        old = [Text(one.identity, spelt(one.source), one.context) for one in self.records]
        new = [Text(identity_of(s), spelt_out(s.content), s.context) for s in self.segments]
        self.forerunners = pair_up(old, new, may_move=True)
        self.reused = [self._reusable(index, known) for index in range(len(self.segments))]
        self.due = [s for s, record in zip(self.segments, self.reused, strict=True) if not record]

    @property
    def so_far(self) -> FileRecord | None:
        return None if self.is_adopted else replace(self.old, records=self.records)

    def _if_unchanged(self, known: Known) -> Result | None:
        """Most files of a project are as we left them, and need not be read back."""
        records = self.old.records
        if not known.old or [*map(identity_of, self.segments)] != [r.identity for r in records]:
            return None
        if self.output is None or any(map(known.is_in_memory, self.segments)):
            return None
        translations = list(map(Record.translating, records, self.segments))
        if self.document.merge(translations) == self.output:
            return Result(self.output, self.old, translations, [])
        with quietly():  # a document is merged only once
            self.document = formats.extract(self.source)
        self.segments = self.document.segments
        return None

    def _adopt(self, output: bytes) -> list[Record]:
        """An output that we have no record of is taken as a person's translation of the source."""
        theirs = segments_of(output, self.source)
        own, found = ([one.context for one in side] for side in (self.segments, theirs))
        if are_keys(own) and are_keys(found):
            pairs = pair_by_key(found, own)
        elif len(own) == len(found) and _are_alike(self.segments, theirs):
            pairs = {index: index for index in range(len(own))}
        else:
            raise Unmatched(
                f"dragoman has no record of it, and its {counted(len(found), 'segment')} don't "
                f"correspond to the source's {len(own):,}"
            )
        warn(
            f"dragoman has no record of the translation of {self.source.name}, and takes it as a "
            "person's, of the source as it is now. If it is out of date, delete it and the ledger."
        )
        records = []
        for index, other in pairs.items():
            segment, content = self.segments[index], theirs[other].content
            if seen_as(content) != seen_as(segment.content):  # else it is yet to be translated
                copy = Record.of(Translated(segment, segment.content))
                records.append(copy.corrected_to(content, not is_archive(self.source.name)))
        return records

    def _check_is_the_same_text(self, theirs: Output) -> None:
        lacking = theirs.lacking(self.before)
        if len(lacking) > max(1, _MOST_LACKING * len(self.before)):
            raise Unmatched(f"it lacks {len(lacking):,} of its {len(self.before):,} segments")

    def _reusable(self, index: int, known: Known) -> Record | None:
        """A person's word stands. A memory's beats the model's, and so does a deleted output."""
        segment = self.segments[index]
        identity = identity_of(segment)
        old = self.records[self.forerunners[index]] if index in self.forerunners else None
        if not old or old.identity != identity:
            return known.corrections.get(identity)
        is_settled = self.output is not None and not known.is_in_memory(segment)
        return old if old.is_corrected or is_settled else None

    def finish(self, translations: Sequence[Translated]) -> Result:
        if self._unchanged:
            return self._unchanged
        remaining, every, fresh = iter(translations), [], []
        for index, (segment, record) in enumerate(zip(self.segments, self.reused, strict=True)):
            translated = record.translating(segment) if record else next(remaining)
            old = self.records[self.forerunners[index]] if index in self.forerunners else None
            if not record and old and old.identity != identity_of(segment):
                translated = with_outdated(translated, old)
            every.append(translated)
            # A memory is asked again in each run, and mostly says the same.
            is_old = old and old.origin == "memory" and old.translating(segment) == translated
            fresh += [] if record or is_old else [translated]

        records = [
            replace(record, head="", tail="") if record else Record.of(translated)
            for record, translated in zip(self.reused, every, strict=True)
        ]
        new = Output.fresh(self.document.merge(every), self.source, records)
        write = self._write_archive if is_archive(self.source.name) else self._write_text
        content, file, may_lose = write(new, records)
        file.retired = retired(self.old, self.records, file.records)
        return Result(content, file, every, fresh, may_lose)

    def _write_archive(self, new: Output, records: list[Record]) -> tuple[bytes, FileRecord, bool]:
        """Only its texts can be carried over."""
        source = digest(self.source.content)
        file = FileRecord(
            self.old.name, _as_seen(records, new, {}), [], "", source, digest(new.content)
        )
        is_edited = self.output is not None and digest(self.output) != self.old.written
        if self.output is None or not is_edited:
            return new.content, file, False
        has_new_text = [r.translation for r in records] != [r.translation for r in self.records]
        if not has_new_text and (self.is_adopted or source == self.old.source):
            file.records, file.written = self.records, self.old.written
            return self.output, file, False
        if self.theirs and (lacking := self.theirs.lacking(self.before)):
            raise Unmatched(f"it lacks “{opening(spelt(lacking[0].translation))}”")
        if self.theirs and len(self.theirs.added) > sum(not one.seen for one in self.before):
            raise Unmatched(f"“{opening(spelt_out(self.theirs.added[0].content))}” has been added")
        return new.content, file, True

    def _write_text(self, new: Output, records: list[Record]) -> tuple[bytes, FileRecord, bool]:
        layout, content, kept = Layout(new), new.content, set[int]()
        if self.is_adopted and self.output is not None and not self.due:
            content, kept = self.output, set(range(len(records)))
        elif self.theirs and self.output != new.content:
            content, kept = self._merged(self.theirs, layout, records)

        seen = {
            index: self.records[self.forerunners[index]].seen
            for index in kept
            if index in self.forerunners
        }
        records = _as_seen(records, new, seen)
        for stretch in layout.stretches:
            head, tail = head_digest(stretch.head), digest_of(stretch.tail)
            for index in stretch.indexes:
                records[index] = replace(records[index], head=head, tail=tail)
        file = FileRecord(self.old.name, records, start=digest_of(layout.start))
        return content, file, self.is_adopted and content != self.output

    def _merged(self, theirs: Output, new: Layout, records: list[Record]) -> tuple[bytes, set[int]]:
        ours, edited = self._as_before(records) or new, Layout(theirs)
        pairs = self.forerunners.items()
        changed = {n for n, old in pairs if records[n].identity != self.records[old].identity}
        if not changed and self._is_as_before(ours):
            return theirs.content, set(self.forerunners)

        merge = Merge(replace(self.old, records=self.records), edited, ours, new, changed)
        try:
            content = merge.run(self.forerunners)
            self._verify(content, merge, theirs)
        except Unmatched:
            if not _differs_only_in_layout(edited, new):
                raise
            return new.output.content, set()
        return content, merge.kept

    def _is_as_before(self, ours: Layout) -> bool:
        is_in_order = self.forerunners == {index: index for index in range(len(self.before))}
        if not is_in_order or len(self.segments) != len(self.before):
            return False
        same = (is_as_before(self.before[one.indexes[0]], one) for one in ours.stretches)
        return all(same) and digest_of(ours.start) == self.old.start

    def _as_before(self, records: list[Record]) -> Layout | None:
        """What we would write if we had not just found corrections. None if we found none."""
        earlier = list(records)
        for index, old in self.forerunners.items():
            if self.reused[index] is self.records[old] is not self.before[old]:
                earlier[index] = self.before[old]
        if earlier == records:
            return None
        with quietly():
            document = formats.extract(self.source)
        content = document.merge(list(map(Record.translating, earlier, document.segments)))
        return Layout(Output.fresh(content, self.source, earlier))

    def _verify(self, content: bytes, merge: Merge, theirs: Output) -> None:
        """Lines from two files may not fit together. So the result is read, and must have all."""
        wanted = []
        for index, segment in merge.new.output.found.items():
            old = self.forerunners.get(index)
            if index in merge.kept and old in theirs.found:
                wanted.append(theirs.found[old])
            elif old is None or old in theirs.found or not self.before[old].seen:
                wanted.append(segment)
        needed, present = (
            Counter((one.context, seen_as(one.content)) for one in segments)
            for segments in (wanted, segments_of(content, self.source))
        )
        if needed - present:
            raise Unmatched("its edits and the source's changes don't fit together")


def _as_seen(records: Sequence[Record], new: Output, seen: Mapping[int, str]) -> list[Record]:
    written = {index: seen_as(segment.content) for index, segment in new.found.items()} | dict(seen)
    return [replace(record, seen=written.get(index, "")) for index, record in enumerate(records)]


def _are_alike(sources: Sequence[Segment], targets: Sequence[Segment]) -> bool:
    """Whether most of those that have tags or code have as many in the other file."""
    counts = [
        [
            sum(isinstance(item, Code) and item.kind != "wrap" for item in one.content)
            for one in pair
        ]
        for pair in zip(sources, targets, strict=True)
    ]
    with_codes = [one == other for one, other in counts if one or other]
    return 2 * sum(with_codes) >= len(with_codes)


def _differs_only_in_layout(theirs: Layout, new: Layout) -> bool:
    """Whether it is a file of strings that has only been sorted or indented anew, as tools do."""

    def words(layout: Layout) -> set[str]:
        lines = [*layout.start, *(line for one in layout.stretches for line in one.tail)]
        return set(re.findall(r"\w+", "".join(lines)))

    is_keyed = are_keys([segment.context for segment in theirs.output.segments])
    return is_keyed and not theirs.output.added and words(theirs) <= words(new)
