"""Translation memories as corpora: TMX, XLIFF and gettext's PO. Inline codes are left out."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polib
from lxml import etree

from dragoman.errors import DragomanError
from dragoman.text import xmlfiles
from dragoman.text.languages import Languages, same_language
from dragoman.text.lines import decode, open_bytes
from dragoman.text.xmlfiles import Element, local

Pair = tuple[str, str]

_NATIVE_CODE = ("bpt", "ept", "it", "ph", "ut")  # they hold markup, not text
_UNREVIEWED = re.compile("new|needs-.*|.*:needs-review")


def _elements(path: Path, *names: str) -> Iterator[Element]:
    """Each is forgotten after its turn, so a file of any size streams."""
    with xmlfiles.naming_faults(str(path)), open_bytes(path) as stream:
        tags = [f"{{*}}{name}" for name in names]
        for _, element in etree.iterparse(stream, tag=tags, **xmlfiles.SAFE):
            yield element
            element.clear()
            while element.getprevious() is not None and element.getparent() is not None:
                del element.getparent()[0]


def _text(element: Element) -> str:
    def parts(parent: Element) -> Iterator[str]:
        yield parent.text or ""
        for child in parent:
            yield from parts(child) if local(child) not in ("", *_NATIVE_CODE) else ()
            yield child.tail or ""

    return "" if element is None else re.sub(r"[ \t\r\n]+", " ", "".join(parts(element)))


class Tmx:
    def __init__(self, path: Path, languages: Languages | None, encoding: str):
        self.path, source, found = path, "", Counter[str]()
        for element in _elements(path, "header", "tuv"):
            source = element.get("srclang", source)
            found.update([_language(element)] if local(element) == "tuv" else ())
            if found.total() >= 10_000:
                break
        names = sorted(found, key=lambda name: not same_language(name, source))
        distinct = [
            a for n, a in enumerate(names) if not any(same_language(a, b) for b in names[:n])
        ]
        if not languages and len(distinct) == 2:
            languages = distinct[0], distinct[1]
        if not (languages and all(any(same_language(a, b) for b in names) for a in languages)):
            raise DragomanError(
                f"{path} has text in {', '.join(names[:20]) or 'no language'}. "
                "Name two of its languages with --langs."
            )
        self.languages = languages

    def __iter__(self) -> Iterator[Pair]:
        for unit in _elements(self.path, "tu"):
            texts = {_language(one): _text(one.find("{*}seg")) for one in unit.iterfind("{*}tuv")}
            source, target = (
                texts.get(name.lower())
                or next((texts[own] for own in texts if same_language(own, name)), "")
                for name in self.languages
            )
            yield source, target


def _language(variant: Element) -> str:
    return str(variant.get(xmlfiles.LANG) or variant.get("lang") or "").lower()


class Xliff:
    """A translation that still needs review is not trusted."""

    def __init__(self, path: Path, languages: Languages | None, encoding: str):
        self.path, self.languages = path, None
        for unit in _elements(path, "trans-unit", "segment"):
            self.languages = xliff_languages(unit)
            break
        self._reversed = _is_reversed(self.languages, languages)
        self.languages = languages if self._reversed else self.languages

    def __iter__(self) -> Iterator[Pair]:
        for unit in _elements(self.path, "trans-unit", "segment"):
            target = unit.find("{*}target")
            state = unit.get("subState") or ("" if target is None else target.get("state", ""))
            pair = (
                _text(unit.find("{*}source")),
                "" if _UNREVIEWED.fullmatch(state) else _text(target),
            )
            yield (pair[1], pair[0]) if self._reversed else pair


def xliff_languages(unit: Element) -> Languages | None:
    for outer in unit.iterancestors():
        source = outer.get("source-language") or outer.get("srcLang")
        if source and (target := outer.get("target-language") or outer.get("trgLang")):
            return source, target
    return None


def _is_reversed(own: Languages | None, wanted: Languages | None) -> bool:
    if not (own and wanted) or same_language(*own):
        return False
    return same_language(own[0], wanted[1]) and same_language(own[1], wanted[0])


class Po:
    """A fuzzy translation is not trusted. The source is taken to be English."""

    def __init__(self, path: Path, languages: Languages | None, encoding: str):
        with open_bytes(path) as stream:
            self.catalogue = read_catalogue(stream.read(), str(path), encoding)
        target = self.catalogue.metadata.get("Language")
        own = (self.catalogue.metadata.get("X-Source-Language") or "en", target) if target else None
        self._reversed = _is_reversed(own, languages)
        self.languages = languages if self._reversed else own

    def __iter__(self) -> Iterator[Pair]:
        for entry in self.catalogue:
            forms = [] if entry.fuzzy else [*entry.msgstr_plural.values()] or [entry.msgstr]
            pairs = [(entry.msgid, forms[0] if forms else "")]
            pairs += [(entry.msgid_plural, forms[1])] if len(forms) == 2 else []
            for source, target in [] if entry.obsolete else pairs:
                yield (target, source) if self._reversed else (source, target)


def read_catalogue(content: bytes, name: str, encoding: str) -> Any:
    declared = re.search(rb"Content-Type:[^\n]*charset=(?!CHARSET)([\w-]+)", content, re.IGNORECASE)
    text = decode(content, name, declared[1].decode() if declared else encoding)
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        # polib would take a string that is never closed, and drop its last character.
        if re.match(r'\s*(msg\S*\s+)?"(?:[^"\\]|\\.)*+\\?$', line):
            raise DragomanError(
                f"{name}, line {number:,}: a string lacks its closing quote. Add it."
            )
    with tempfile.TemporaryDirectory() as folder:  # from a string, it would end lines at U+2028
        (path := Path(folder, "a.po")).write_bytes(text.encode())
        try:
            return polib.pofile(str(path), encoding="utf-8")
        except (OSError, ValueError) as error:
            line = "".join(re.findall(r"\(line (\d+)\)", str(error))) or "1"
            raise DragomanError(f"{name}, line {line}: this is not PO's syntax. Mend it.") from None
