"""The update of a PO or XLIFF file, or of a string catalogue, each of which holds its own sources.

The output's translations are carried into the new source whole, with their states and notes. What
then has none is translated as in any such file.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from rapidfuzz import fuzz, process

from dragoman import formats
from dragoman.formats.document import Held, SourceFile
from dragoman.projects.pairing import LEAST_SIMILARITY
from dragoman.projects.readback import Unmatched, quietly
from dragoman.projects.records import (
    FileRecord,
    Record,
    identity_of,
    retired,
    seen_as,
    spelt,
    with_outdated,
)
from dragoman.projects.updating import Known, Result
from dragoman.system.errors import DragomanError
from dragoman.text.doubts import Doubt
from dragoman.text.segments import Segment, Translated, spelt_out

Records = dict[Hashable, Record]


def held_in(file: SourceFile) -> list[Held]:
    with quietly():
        return formats.bilingual_format(file.name).held(file)


def with_corrections(records: Iterable[Record], held: Iterable[Held]) -> Records:
    """By identity. What a person has written or approved is theirs."""
    found = {record.identity: record for record in records}
    for one in (one for one in held if one.target):
        old = found.get(identity_of(one.segment))
        if old and old.seen == seen_as(one.target):
            is_theirs = one.is_approved and old.origin != "memory"
        else:
            is_theirs = one.is_approved or (old is not None and not one.is_for_another_source)
        if is_theirs:
            found[identity_of(one.segment)] = _record(one, old)
    return found


def _record(held: Held, old: Record | None = None) -> Record:
    old = old or Record.of(Translated(held.segment, held.segment.content))
    return old.corrected_to(held.target, takes_new_codes=False)


def _by_unit(held: Iterable[Held]) -> dict[Hashable, list[Held]]:
    units = defaultdict(list)
    for one in held:
        units[one.unit].append(one)
    return units


class BilingualUpdate:
    def __init__(self, known: Known):
        source, self.old = known.source, known.old or FileRecord("")
        own = held_in(source)
        output = (
            None
            if known.output is None
            else replace(source, content=known.output, encoding="utf-8")
        )
        if known.output == source.content:  # it is updated in place
            output, theirs = None, own
        else:
            try:
                theirs = held_in(output) if output else []
            except DragomanError as error:
                raise Unmatched.unreadable(source, error) from None
        self.records = with_corrections(self.old.records, theirs)

        carried, self.redone = set(), dict[Hashable, Held]()
        emptied, their_units = set(), _by_unit(theirs)
        for unit, parts in _by_unit(own).items():
            if self._is_carried(parts, their_units.get(unit, [])):
                parts = their_units[unit]
                carried.add(unit)
            if any(self._is_to_redo(one, known) for one in parts):
                emptied.add(unit)
                self.redone |= {identity_of(one.segment): one for one in parts}

        content = formats.bilingual_format(source.name).carry_over(source, output, carried, emptied)
        self.source = replace(source, content=content)
        self.document = formats.extract(self.source)
        self.reused = [self._correction(segment, known) for segment in self.document.segments]
        self.due = [
            s for s, one in zip(self.document.segments, self.reused, strict=True) if not one
        ]

    @property
    def so_far(self) -> None:
        return None

    def _is_carried(self, own: Sequence[Held], theirs: Sequence[Held]) -> bool:
        """A translation that the source itself has gives way only to a correction."""
        sources = [{spelt_out(one.segment.content) for one in side} for side in (own, theirs)]
        if not any(one.target for one in theirs) or sources[0] != sources[1]:
            return False
        records = (self.records.get(identity_of(one.segment)) for one in theirs)
        is_corrected = any(record and record.is_corrected for record in records)
        return is_corrected or not any(one.is_approved for one in own)

    def _is_to_redo(self, held: Held, known: Known) -> bool:
        if not held.target or held.is_approved:
            return held.is_for_another_source  # that mark has to go before it is translated
        record = self.records.get(identity_of(held.segment))
        if not record or held.is_for_another_source:
            return held.may_be_stale
        return record.origin == "model" and known.is_in_memory(held.segment)

    def _correction(self, segment: Segment, known: Known) -> Record | None:
        own = self.records.get(identity_of(segment))
        return own if own and own.is_corrected else known.corrections.get(identity_of(segment))

    def finish(self, translations: Sequence[Translated]) -> Result:
        live = {identity_of(one.segment) for one in held_in(self.source)}
        gone = [one for identity, one in self.records.items() if identity not in live]
        gone = [one for one in gone if one.is_corrected or "outdated" in dict(one.doubts)]
        machines = {one.seen for one in self.records.values() if not one.is_corrected}
        fresh = [self._with_its_past(one, gone, machines) for one in translations]
        remaining = iter(fresh)
        written = [
            record.translating(segment) if record else next(remaining)
            for segment, record in zip(self.document.segments, self.reused, strict=True)
        ]
        content = self.document.merge(written)

        known = self.records | {identity_of(one.segment): Record.of(one) for one in written}
        records, every = [], []
        for held in held_in(replace(self.source, content=content, encoding="utf-8")):
            record = known.get(identity_of(held.segment))
            if (
                held.target
                and held.is_approved
                and not (record and record.seen == seen_as(held.target))
            ):
                record = replace(_record(held), origin="memory")  # it came with the source
            if held.target and record:
                records.append(replace(record, seen=seen_as(held.target)))
                every.append(record.translating(held.segment))
        file = FileRecord(self.old.name, records, retired(self.old, self.records.values(), records))
        return Result(content, file, every, fresh)

    def _with_its_past(self, new: Translated, gone: list[Record], machines: set[str]) -> Translated:
        """With the person's translation that it replaces, if there was one."""
        segment = new.segment
        stale = self.redone.get(identity_of(segment))
        if (
            stale
            and stale.target
            and seen_as(stale.target) not in {*machines, seen_as(new.content)}
        ):
            message = f"It had “{spelt_out(stale.target).strip()}”, which was for another source."
            return replace(new, doubts=(Doubt("outdated", message), *new.doubts))

        forms = [one for one in gone if one.count == segment.count]
        under_its_key = [one for one in forms if one.context == segment.context]
        if segment.context and len(under_its_key) == 1:
            return with_outdated(new, under_its_key[0])
        sources = [spelt(one.source) for one in forms]
        found = process.extractOne(
            spelt_out(segment.content), sources, scorer=fuzz.ratio, score_cutoff=LEAST_SIMILARITY
        )
        return with_outdated(new, forms[found[2]]) if found else new
