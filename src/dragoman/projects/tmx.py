"""A project's translations as a memory in TMX 1.4, which other tools read too."""

from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from dragoman import formats
from dragoman.formats.document import SourceFile
from dragoman.projects import bilingual
from dragoman.projects.ledger import SUFFIX, Ledger, ledger_path
from dragoman.projects.readback import Output, Unmatched, read_file
from dragoman.projects.records import FileRecord, Record, Stored, digest, spelt
from dragoman.system.errors import DragomanError, warn
from dragoman.system.files import StrPath, atomically, check_suffix
from dragoman.system.installation import version
from dragoman.text import xmlfiles
from dragoman.text.languages import Languages
from dragoman.text.xmlfiles import Element


def export_memory(project: StrPath, *, out: StrPath, only_corrected: bool = False) -> int:
    """Write what `localise` has translated as a TMX file. Returns the number of its pairs.

    It has the corrections that the output holds now, even if nothing has been run since.

    Args:
        project: The translated folder or file, in one language.
        out: A .tmx file.
        only_corrected: Leave out what no person has written. That is the memory to train on.
    """
    translated, path = Path(project), Path(out)
    check_suffix(path, [".tmx"])
    ledgers = [Ledger(one) for one in _ledgers_of(translated)]
    if not ledgers or not all(ledger.languages for ledger in ledgers):
        raise DragomanError(
            f"{translated} has no record of its sources and languages. Name what `dragoman "
            "translate` wrote for a folder, or with --update."
        )

    written: set[str] = set()
    with atomically(path) as partial, etree.xmlfile(str(partial), encoding="utf-8") as file:
        file.write_declaration()
        with file.element("tmx", version="1.4"):
            file.write("\n", _header(ledgers[0].languages), "\n")
            with file.element("body"):
                for languages, record in (
                    one for own in ledgers for one in _pairs(own, translated)
                ):
                    key = digest(repr((languages, record.identity, record.translation)))
                    is_wanted = record.is_corrected if only_corrected else record.origin != "copied"
                    if is_wanted and key not in written:
                        written.add(key)
                        file.write("\n", _unit(record, languages))
                file.write("\n")
    return len(written)


def _ledgers_of(translated: Path) -> list[Path]:
    plain = ledger_path(translated, None)
    if translated.suffix.lower() != ".xcstrings":
        return [plain] if plain.exists() else []
    start = plain.name.removesuffix(SUFFIX)
    return sorted(
        one for one in plain.parent.glob(f"*{SUFFIX}") if one.name.startswith(f"{start}.")
    )


def _pairs(ledger: Ledger, translated: Path) -> Iterator[tuple[Languages, Record]]:
    """A person's come last, since a memory prefers the last."""
    assert ledger.languages
    corrected = []
    for file in filter(None, map(ledger.get, ledger.names)):
        for record in (
            *file.retired,
            *_as_they_are_now(file, translated / file.name, ledger.languages),
        ):
            if record.is_corrected:
                corrected.append(record)
            elif spelt(record.translation).strip():
                yield ledger.languages, record
    yield from ((ledger.languages, record) for record in corrected)


def _as_they_are_now(file: FileRecord, out: Path, languages: Languages) -> list[Record]:
    if not (file.records and out.is_file() and out.suffix.lower() in formats.FORMATS):
        return file.records
    output = SourceFile(str(out), read_file(out), languages)
    try:
        if formats.is_bilingual(out.name):
            return [*bilingual.with_corrections(file.records, bilingual.held_in(output)).values()]
        return Output.edited(output.content, output, file.records).with_corrections(
            file.records, output
        )
    except (Unmatched, DragomanError) as error:
        warn(f"the latest corrections in {out} are left out, since it cannot be read: {error}.")
        return file.records


def _header(languages: Languages | None) -> Element:
    attributes = {
        "creationtool": "dragoman",
        "creationtoolversion": version(),
        "segtype": "paragraph",
        "o-tmf": "dragoman",
        "adminlang": "en",
        "srclang": languages[0] if languages else "*all*",
        "datatype": "unknown",
    }
    return etree.Element("header", attributes)


def _unit(record: Record, languages: Languages) -> Element:
    unit = etree.Element("tu")
    for name, value in (("x-origin", record.origin), ("x-context", record.context)):
        if value:
            etree.SubElement(unit, "prop", type=name).text = xmlfiles.legal(value)
    for language, side in zip(languages, (record.source, record.translation), strict=True):
        variant = etree.SubElement(unit, "tuv", {xmlfiles.LANG: language})
        _fill(etree.SubElement(variant, "seg"), side, is_source=side is record.source)
    return unit


def _fill(segment: Element, side: Stored, is_source: bool) -> None:
    """`x` ties a code to its counterpart in the other language, and `i` an end to its start."""
    unclosed: list[Element] = []
    for item in side:
        if isinstance(item, str) or item.kind == "break":
            xmlfiles.append_text(
                segment, xmlfiles.legal(item if isinstance(item, str) else spelt((item,)))
            )
            continue
        number = len(segment) if is_source else item.number
        code = etree.SubElement(segment, "ph")
        code.text = xmlfiles.legal(item.text)
        if item.kind == "close" and unclosed:
            start = unclosed.pop()
            start.tag, code.tag = "bpt", "ept"
            start.set("i", pair := str(len(segment)))
            code.set("i", pair)
            continue
        if number is not None:
            code.set("x", str(number + 1))
        if item.kind == "open":
            unclosed.append(code)
