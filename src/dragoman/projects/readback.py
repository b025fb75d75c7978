"""Reading an output back: where each record's segment is in it, and what a person has changed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath

from dragoman import formats
from dragoman.formats.document import SourceFile
from dragoman.projects.pairing import Text, pair_up
from dragoman.projects.records import Record, seen_as, spelt
from dragoman.system.errors import DragomanError, collected_warnings
from dragoman.text.lines import open_bytes
from dragoman.text.segments import Segment, spelt_out

_KEEP_THEIR_ENCODING = ("html", "strings.properties")


class Unmatched(Exception):
    """An edited output cannot be updated. The message ends the words "it cannot be matched:"."""

    @classmethod
    def unreadable(cls, source: SourceFile, error: DragomanError) -> "Unmatched":
        """An output is read under its source's name, which would mislead in the message."""
        return cls(str(error).removeprefix(source.name).strip(",: ."))


def read_file(path: Path) -> bytes:
    with open_bytes(path) as stream:
        return stream.read(formats.MAX_BYTES + 1)


def is_archive(name: str) -> bool:
    return name.lower().endswith(formats.ARCHIVES)


@contextmanager
def quietly() -> Iterator[None]:
    """Without the warnings that reading the source has already given."""
    token = collected_warnings.set([])
    try:
        yield
    finally:
        collected_warnings.reset(token)


def segments_of(content: bytes, source: SourceFile) -> Sequence[Segment]:
    """Of an output, which has the format of its source whatever it is called."""
    keeps = formats.FORMATS[PurePath(source.name).suffix.lower()] in _KEEP_THEIR_ENCODING
    file = SourceFile(source.name, content, None, source.encoding if keeps else "utf-8")
    try:
        with quietly():
            return formats.extract(file).segments
    except DragomanError as error:
        raise Unmatched.unreadable(source, error) from None


@dataclass(frozen=True)
class Output:
    content: bytes
    segments: Sequence[Segment]
    found: dict[int, Segment]  # by the index of its record

    @classmethod
    def edited(cls, content: bytes, source: SourceFile, records: Sequence[Record]) -> "Output":
        """One that we wrote for these records, and that anyone may have changed since."""
        segments = segments_of(content, source)
        indexes = [index for index, record in enumerate(records) if record.seen]
        old = [
            Text(records[n].seen, spelt(records[n].translation), records[n].context)
            for n in indexes
        ]
        new = [Text(seen_as(one.content), spelt_out(one.content), one.context) for one in segments]
        return cls(
            content, segments, {indexes[a]: segments[b] for b, a in pair_up(old, new).items()}
        )

    @classmethod
    def fresh(cls, content: bytes, source: SourceFile, records: Sequence[Record]) -> "Output":
        """One that we have just made. It may spell a translation otherwise, or part it in two."""
        segments = segments_of(content, source)
        old = [_by_its_letters(spelt(record.translation), record.context) for record in records]
        new = [_by_its_letters(spelt_out(one.content), one.context) for one in segments]
        return cls(content, segments, {a: segments[b] for b, a in pair_up(old, new).items()})

    @property
    def added(self) -> list[Segment]:
        """Those that are no record's."""
        known = set(map(id, self.found.values()))
        return [segment for segment in self.segments if id(segment) not in known]

    def lacking(self, records: Sequence[Record]) -> list[Record]:
        """A spreadsheet keeps equal texts once, so a text that is anywhere is not lacking."""
        present = {seen_as(segment.content) for segment in self.segments}
        gone = (one for index, one in enumerate(records) if one.seen and index not in self.found)
        return [record for record in gone if record.seen not in present]

    def with_corrections(self, records: Sequence[Record], source: SourceFile) -> list[Record]:
        corrected = list(records)
        for index, segment in self.found.items():
            if seen_as(segment.content) != records[index].seen:
                is_text = not is_archive(source.name)
                corrected[index] = records[index].corrected_to(segment.content, is_text)
        return corrected


def _by_its_letters(text: str, key: str) -> Text:
    return Text("".join(filter(str.isalnum, text)), text, key)
