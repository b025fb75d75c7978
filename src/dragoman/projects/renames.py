"""Which of a project's new sources are old ones under another name."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from dragoman import formats
from dragoman.projects.files import Item
from dragoman.projects.reading import Reader
from dragoman.projects.records.record import FileRecord, identity_of
from dragoman.system.errors import DragomanError, quietly

_LEAST_SHARED = 0.5  # of the segments that the longer of the two versions has


def renamed(
    items: Iterable[Item], orphans: Sequence[FileRecord], reader: Reader
) -> Iterator[tuple[Item, FileRecord]]:
    """`orphans` are the files that have lost their sources. Each is given at most once."""
    owners: defaultdict[Hashable, list[int]] = defaultdict(list)
    sizes = []
    for number, file in enumerate(orphans):
        parts = {part for record in file.records if not record.gone for part in record.parts}
        sizes.append(len(parts))
        for part in parts:
            owners[formats.format_of(file.name), part].append(number)

    taken = set()
    for item in items if owners else ():
        parts, kind = _identities(item, reader), formats.format_of(item.name)
        shared = Counter(
            n for part in parts for n in owners.get((kind, part), ()) if n not in taken
        )
        for number, count in shared.most_common(1):
            if count >= _LEAST_SHARED * max(len(parts), sizes[number]):
                taken.add(number)
                yield item, orphans[number]


def _identities(item: Item, reader: Reader) -> set[Hashable]:
    try:
        with quietly():
            return set(map(identity_of, formats.extract(reader.source(item)).segments))
    except DragomanError:  # it is named when its turn comes
        return set()
