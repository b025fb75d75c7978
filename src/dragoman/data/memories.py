"""Translation memories: TMX, XLIFF and gettext's PO.

Each is a corpus, whose pairs have no inline codes, and has entries, which keep their placeholders.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from dragoman.data import plurals
from dragoman.data.catalogues import STRAY_BYTES, Catalogue, Message
from dragoman.data.columns import UnclearPair
from dragoman.data.entries import Entry
from dragoman.data.inline import InlineReader, plain_text
from dragoman.data.spelling import spelt_pair
from dragoman.data.units import UNITS, UnitPart, unit_context, unit_parts, whole_unit
from dragoman.text import xmlfiles
from dragoman.text.languages import Languages, same_language
from dragoman.text.lines import open_bytes
from dragoman.text.segments import Content
from dragoman.text.xmlfiles import Element, local

Pair = tuple[str, str]

_SAMPLE_VARIANTS = 10_000  # enough of a TMX to show its languages
_NAMES_SHOWN = 20
_UNREVIEWED = re.compile("new|needs-.*|.*[:-]needs-review")


def _elements(path: Path, *names: str) -> Iterator[Element]:
    """Each is forgotten after its turn, so a file of any size streams."""
    with xmlfiles.naming_faults(str(path)), open_bytes(path) as stream:
        tags = [f"{{*}}{name}" for name in names]
        for _, element in etree.iterparse(stream, tag=tags, **xmlfiles.SAFE):
            yield element
            element.clear()
            while element.getprevious() is not None and element.getparent() is not None:
                del element.getparent()[0]


def _read(reader: InlineReader, element: Element | None) -> Content:
    return [] if element is None else reader.read(element)


def _is_reversed(own: Languages | None, wanted: Languages | None) -> bool:
    if not (own and wanted) or same_language(*own):
        return False
    return same_language(own[0], wanted[1]) and same_language(own[1], wanted[0])


class Tmx:
    def __init__(self, path: Path, languages: Languages | None, encoding: str):
        self.path = path
        names = self._language_names()
        distinct: list[str] = []
        for name in names[:_NAMES_SHOWN]:
            if not any(same_language(name, other) for other in distinct):
                distinct.append(name)
        if not languages and len(distinct) == 2:
            languages = distinct[0], distinct[1]
        if not (languages and all(any(same_language(a, b) for b in names) for a in languages)):
            raise UnclearPair(
                f"{path} has text in {', '.join(names[:_NAMES_SHOWN]) or 'no language'}",
                "Name two of its languages with --langs",
                is_table=False,
            )
        self.languages = languages

    def __iter__(self) -> Iterator[Pair]:
        for unit in _elements(self.path, "tu"):
            source, target = self._sides(unit)
            yield plain_text(source), plain_text(target)

    def entries(self) -> Iterator[Entry]:
        for unit in _elements(self.path, "tu"):
            source, target = (_read(InlineReader(unit), side) for side in self._sides(unit))
            yield Entry(*spelt_pair(source, target))

    def _language_names(self) -> list[str]:
        """The source's comes first."""
        source, found = "", Counter[str]()
        for number, element in enumerate(_elements(self.path, "header", "tuv")):
            source = element.get("srclang", source)
            if local(element) == "tuv":
                found[_language(element)] += 1
            if number == _SAMPLE_VARIANTS:
                break
        return sorted(found, key=lambda name: not same_language(name, source))

    def _sides(self, unit: Element) -> Iterator[Element | None]:
        """The <seg> in each language, or failing that in another region's form of it."""
        segments = {_language(one): one.find("{*}seg") for one in unit.iterfind("{*}tuv")}
        for name in self.languages:
            exact = segments.get(name.lower())
            if exact is not None and (exact.text or len(exact)):
                yield exact
            else:
                yield next((segments[own] for own in segments if same_language(own, name)), None)


def _language(variant: Element) -> str:
    return str(variant.get(xmlfiles.LANG) or variant.get("lang") or "").lower()


class Xliff:
    """A translation that still needs review is not trusted."""

    def __init__(self, path: Path, languages: Languages | None, encoding: str):
        self.path = path
        own = None
        for unit in _elements(path, *UNITS):
            own = _xliff_languages(unit)
            break
        self._reversed = _is_reversed(own, languages)
        self.languages = languages if self._reversed else own

    def __iter__(self) -> Iterator[Pair]:
        for unit in _elements(self.path, *UNITS):
            parts = unit_parts(unit)
            for part in _as_a_whole(unit, parts) or parts:
                source = plain_text(part.source)
                target = plain_text(part.target) if _is_trusted(part) else ""
                if not part.is_ignorable:
                    yield (target, source) if self._reversed else (source, target)

    def entries(self) -> Iterator[Entry]:
        for unit in _elements(self.path, *UNITS):
            parts = unit_parts(unit)
            sources, targets = InlineReader(unit), InlineReader(unit)
            for part in parts + _as_a_whole(unit, parts):
                source, target = _read(sources, part.source), _read(targets, part.target)
                if not _is_trusted(part):
                    target = []
                if self._reversed:
                    source, target = target, source
                if not part.is_ignorable:
                    yield Entry(*spelt_pair(source, target), unit_context(unit))


def _as_a_whole(unit: Element, parts: list[UnitPart]) -> list[UnitPart]:
    """A unit of XLIFF 1.2 as one part, if it has several and all are translated."""
    if local(unit) == "trans-unit" and len(parts) > 1 and all(map(_is_trusted, parts)):
        return [whole_unit(unit)]
    return []


def _is_trusted(part: UnitPart) -> bool:
    if not part.is_translated:
        return False
    if part.state in ("reviewed", "final"):
        return True  # a reviewer's tool may have left the subState as it was
    return not _UNREVIEWED.fullmatch(part.holder.get("subState") or part.state)


def _xliff_languages(unit: Element) -> Languages | None:
    for outer in unit.iterancestors():
        source = outer.get("source-language") or outer.get("srcLang")
        target = outer.get("target-language") or outer.get("trgLang")
        if source and target:
            return source, target
    return None


class Po:
    """A fuzzy translation is not trusted. The source is taken to be English."""

    def __init__(self, path: Path, languages: Languages | None, encoding: str):
        with open_bytes(path) as stream:
            catalogue = Catalogue(stream.read(), str(path), encoding)
        self._messages = [message for message in catalogue.messages if not message.is_header]
        target = catalogue.setting("Language")
        own = (catalogue.setting("X-Source-Language") or "en", target) if target else None
        self._reversed = _is_reversed(own, languages)
        self.languages = languages if self._reversed else own
        self._forms = (
            plurals.forms_of(catalogue.setting("Plural-Forms"))
            or plurals.forms_of(plurals.language_rule(target or (languages or ("", ""))[1]))
            or plurals.forms_of(plurals.DEFAULT_RULE)
            or []
        )

    def __iter__(self) -> Iterator[Pair]:
        """Of plurals, only those that are sure to translate their source."""
        for message in self._messages:
            targets = _trusted_targets(message)
            pairs = [(message.text("msgid"), targets[0])]
            if len(targets) == 2:
                pairs.append((message.text("msgid_plural"), targets[1]))
            for source, target in pairs:
                yield self._pair(source, target)

    def entries(self) -> Iterator[Entry]:
        for message in self._messages:
            targets, context = _trusted_targets(message), message.text("msgctxt")
            if not message.is_plural:
                yield Entry(*self._pair(message.text("msgid"), targets[0]), context)
                continue
            for form, target in zip(self._forms, targets, strict=False):
                source = plurals.source_of(message, form)
                yield Entry(*self._pair(source, target), context, form.number)

    def _pair(self, source: str, target: str) -> Pair:
        if STRAY_BYTES.search(source + target):
            target = ""  # it is not text, so it is counted among the skipped
            source = STRAY_BYTES.sub("\ufffd", source)
        return (target, source) if self._reversed else (source, target)


def _trusted_targets(message: Message) -> list[str]:
    """Its msgstr, or each plural form's at that form's index."""
    if "fuzzy" in message.flags:
        return [""]
    if not message.is_plural:
        return [message.text("msgstr")]
    return [message.text(f"msgstr[{index}]") for index in range(len(message.translations))]
