"""Word's DOCX. Each paragraph's runs are made anew around the translation, in their own formats."""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy

from lxml import etree

from dragoman.documents.job import Job
from dragoman.errors import DragomanError
from dragoman.text import xmlfiles
from dragoman.text.segments import LINK, Code, Segment, text_of, tidied
from dragoman.text.xmlfiles import Element, local

MAX_UNPACKED, MAX_XML, MAX_PARTS = 500_000_000, 100_000_000, 10_000  # bytes, bytes and files

_WITH_TEXT = re.compile(r"word/(document|header|footer|footnotes|endnotes)\d*\.xml")
_AROUND_RUNS = (
    "hyperlink",
    "ins",
    "moveTo",
    "smartTag",
    "customXml",
    "sdt",
    "sdtContent",
    "dir",
    "bdo",
)
_PROPERTIES = ("pPr", "sdtPr", "sdtEndPr", "smartTagPr", "customXmlPr")
_STALE = ("proofErr", "lastRenderedPageBreak", "softHyphen")  # true of the old words only


def translate(content: bytes, job: Job) -> bytes:
    parts = _unpack(content, job.name)
    names = [name for name in parts if _WITH_TEXT.fullmatch(name)]
    if not any(name.startswith("word/document") for name in names):
        raise DragomanError(
            f"{job.name} has no word/document.xml. Save it as DOCX from Word again."
        )
    roots = {name: xmlfiles.parse(parts[name], f"{job.name}, {name}") for name in names}
    paragraphs = [
        _Paragraph(element)
        for root in roots.values()
        for element in root.iter(root.tag.removesuffix(local(root)) + "p")
    ]
    paragraphs = [paragraph for paragraph in paragraphs if text_of(paragraph.segment).strip()]
    segments = job.translate([paragraph.segment for paragraph in paragraphs])
    for paragraph, segment in zip(paragraphs, segments, strict=True):
        if segment != paragraph.segment:
            paragraph.write(segment)
    parts |= {name: xmlfiles.serialise(root) for name, root in roots.items()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return packed.getvalue()


def _unpack(content: bytes, name: str) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            text = sum(one.file_size for one in members if _WITH_TEXT.fullmatch(one.filename))
            whole = sum(one.file_size for one in members)
            if text > MAX_XML or whole > MAX_UNPACKED or len(members) > MAX_PARTS:
                raise DragomanError(
                    f"{name} unpacks to over {MAX_UNPACKED // 10**6} MB, {MAX_XML // 10**6} MB of "
                    f"text or {MAX_PARTS:,} files. Split it."
                )
            if any(
                one.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                for one in members
            ):
                raise zipfile.BadZipFile
            # No more than the stated size is ever unpacked, even if that is a lie.
            return {one.filename: archive.open(one).read(one.file_size + 1) for one in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
        raise DragomanError(
            f"{name} is damaged, has a password, or is not DOCX. Save it as DOCX from Word again."
        ) from None


class _Paragraph:
    """Its commonest format needs no code. Word cuts runs at whim, so like ones are joined."""

    def __init__(self, element: Element):
        self.element, self.w = element, element.tag.removesuffix("p")
        self.formats: dict[bytes, Element] = {}
        pieces = list(self._pieces(element))
        sizes: Counter[bytes] = Counter()
        for piece, style in pieces:
            sizes[style] += len(piece) if isinstance(piece, str) else 0
        self.usual = current = max(sizes, key=sizes.__getitem__, default=b"")
        items: list[str | Code] = []
        for piece, own in [*pieces, ("", self.usual)]:
            style = own if isinstance(piece, str) else self.usual
            if style != current:
                items += [Code("close", None, current)] * (current != self.usual)
                items += [Code("open", None, style)] * (style != self.usual)
            items.append(piece)
            current = style
        self.segment: Segment = tidied(items)

    def _pieces(self, parent: Element) -> Iterator[tuple[str | Code, bytes]]:
        for child in parent:
            if child.tag == f"{self.w}r":
                properties = child.find(f"{self.w}rPr")
                style = b"" if properties is None else etree.tostring(properties, with_tail=False)
                self.formats[style] = properties
                for part in child:
                    if local(part) in ("t", "noBreakHyphen"):
                        yield part.text or "\u2011" * (local(part) != "t"), style
                    elif local(part) not in ("rPr", *_STALE):
                        is_break = local(part) in ("br", "cr", "tab", "ptab")
                        yield Code("break" if is_break else "mark", (part, style)), style
            elif local(child) in _AROUND_RUNS:
                name = LINK if local(child) == "hyperlink" else child
                yield Code("open", child, name), b""
                yield from self._pieces(child)
                yield Code("close", child, name), b""
            elif local(child) not in (*_PROPERTIES, *_STALE):
                yield Code("word" if local(child) in ("fldSimple", "oMath") else "mark", child), b""

    def write(self, segment: Segment) -> None:
        parent, style = self.element, self.usual
        self._clear(parent)
        for item in segment:
            if isinstance(item, str):
                text = etree.Element(f"{self.w}t", {xmlfiles.SPACE: "preserve"})
                text.text = item
                self._add_run(parent, text, style)
            elif item.value is None:
                style = item.name if item.kind == "open" else self.usual
            elif isinstance(item.value, tuple):
                self._add_run(parent, *item.value)
            elif item.kind == "close":
                parent = parent.getparent()
            else:  # it is moved and not copied, since a text box within it is translated too
                parent.append(item.value)
                parent = self._clear(item.value) if item.kind == "open" else parent

    def _clear(self, parent: Element) -> Element:
        parent[:] = [child for child in parent if local(child) in _PROPERTIES]
        return parent

    def _add_run(self, parent: Element, content: Element, style: bytes) -> None:
        run = etree.SubElement(parent, f"{self.w}r")
        properties = self.formats.get(style)
        run.extend([content] if properties is None else [deepcopy(properties), content])
