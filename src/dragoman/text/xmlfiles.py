"""The one reader of XML. It loads no entity, DTD or anything else from outside the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lxml import etree

from dragoman.errors import DragomanError

Element = Any
"""lxml's."""

SAFE: dict[str, Any] = {"resolve_entities": "internal", "load_dtd": False, "no_network": True}
LANG = "{http://www.w3.org/XML/1998/namespace}lang"
SPACE = "{http://www.w3.org/XML/1998/namespace}space"


@contextmanager
def naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        reason = error.msg.partition(", line ")[0].strip()[:120]
        raise DragomanError(
            f"{name}, line {max(1, error.lineno or 1):,}: {reason}. Mend the XML, or save it again."
        ) from None


def parse(content: bytes, name: str) -> Element:
    with naming_faults(name):
        return etree.fromstring(content, etree.XMLParser(strip_cdata=False, **SAFE))


def serialise(root: Element) -> bytes:
    tree = root.getroottree()
    options = {"encoding": "UTF-8", "standalone": tree.docinfo.standalone or None}
    content: bytes = etree.tostring(tree, xml_declaration=True, **options)
    return content


def local(element: Element) -> str:
    """Its name without its namespace. A comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def append_text(parent: Element, text: str) -> None:
    if len(parent):
        parent[-1].tail = (parent[-1].tail or "") + text
    else:
        parent.text = (parent.text or "") + text
