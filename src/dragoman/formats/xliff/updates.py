"""Carrying an XLIFF file's translations into a new export of its sources, unit by unit."""

from collections import Counter
from collections.abc import Collection, Hashable
from copy import deepcopy

from dragoman.formats.document import Held, SourceFile
from dragoman.formats.inline_xml import InlineReader
from dragoman.formats.xliff.document import segments_of
from dragoman.formats.xliff.units import UNITS, is_trusted
from dragoman.text import xmlfiles
from dragoman.text.xmlfiles import Element


def _units(root: Element) -> dict[Hashable, Element]:
    units: dict[Hashable, Element] = {}
    uses: Counter[Hashable] = Counter()
    for unit in root.iter(*(f"{{*}}{name}" for name in UNITS)):
        file = next(unit.iterancestors("{*}file"), root)
        name = file.get("original") or file.get("id"), unit.get("id")
        units[name, uses[name]] = unit
        uses[name] += 1
    return units


def held(file: SourceFile) -> list[Held]:
    found = []
    for name, unit in _units(xmlfiles.parse(file.content, file.name)).items():
        reader = InlineReader(unit)
        for part, segment in segments_of(unit, file):
            target = reader.read(part.target) if part.is_translated else []
            found.append(Held(name, segment, target, is_trusted(part)))
    return found


def carry_over(
    file: SourceFile,
    old: SourceFile | None,
    carried: Collection[Hashable],
    emptied: Collection[Hashable],
) -> bytes:
    root = xmlfiles.parse(file.content, file.name)
    earlier = _units(xmlfiles.parse(old.content, old.name)) if old else {}
    for name, unit in _units(root).items():
        if name in emptied:
            for target in [*unit.iterfind("{*}target"), *unit.iterfind("{*}segment/{*}target")]:
                xmlfiles.remove_line(target)
        elif name in carried and name in earlier:
            copy = deepcopy(earlier[name])
            copy.tail = unit.tail
            unit.getparent().replace(unit, copy)
    return xmlfiles.serialise(root)
