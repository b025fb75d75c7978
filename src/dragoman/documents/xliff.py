"""XLIFF 1.2 and 2.0. Units with no translation get one, and are marked for review."""

import re
from collections.abc import Iterator
from copy import deepcopy

from dragoman.documents.job import Job
from dragoman.documents.labels import translate_labels
from dragoman.text import xmlfiles
from dragoman.text.segments import Code, Kind, Segment, tidied
from dragoman.text.xmlfiles import Element, append_text, local

_AROUND_TEXT = ("g", "mrk", "pc")
_HALVES: dict[str, Kind] = {"bpt": "open", "bx": "open", "sc": "open", "sm": "open"}
_HALVES |= {"ept": "close", "ex": "close", "ec": "close", "em": "close"}


def translate(content: bytes, job: Job) -> bytes:
    root = xmlfiles.parse(content, job.name)
    if local(root) != "xliff":
        raise job.damaged(root.sourceline, f"it is <{local(root)}>, not XLIFF. Check its extension")
    is_new = root.get("version", "").startswith("2")
    for outer in [root] if is_new else root.iter("{*}file"):
        source, target = (
            ("srcLang", "trgLang") if is_new else ("source-language", "target-language")
        )
        job.check_languages(outer.get(source), outer.get(target))
        if job.languages and not outer.get(target):
            outer.set(target, job.languages[1])
    sources = []
    for unit in root.iter("{*}segment" if is_new else "{*}trans-unit"):
        if not (own := [child for child in unit if local(child) in ("source", "seg-source")]):
            raise job.damaged(unit.sourceline, "this unit has no <source>. Add it")
        if _is_due(unit, own[-1]):
            sources.append(own[-1])
    segments = [_segment(source) for source in sources]
    for source, segment in zip(sources, translate_labels(segments, job), strict=True):
        unit = source.getparent()
        if (target := unit.find("{*}target")) is None:
            target = source.makeelement(source.tag.removesuffix(local(source)) + "target")
            source.addnext(target)
            target.tail, source.tail = source.tail or target.tail, unit.text
        _fill(target, segment)
        if space := source.get(xmlfiles.SPACE):
            target.set(xmlfiles.SPACE, space)
        if is_new:
            unit.attrib.update({"state": "translated", "subState": "dragoman:needs-review"})
        else:
            target.attrib.update(
                {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
            )
    return xmlfiles.serialise(root)


def _is_due(unit: Element, source: Element) -> bool:
    choices = (outer.get("translate") for outer in (unit, *unit.iterancestors()))
    if next(filter(None, choices), "yes") == "no":
        return False
    if (target := unit.find("{*}target")) is None:
        return True
    # Tools fill a target that is yet to be translated with a copy of its source.
    is_untouched = target.get("state", unit.get("state")) in ("new", "needs-translation", "initial")
    text = "".join(target.itertext())
    return not text.strip() or (is_untouched and text == "".join(source.itertext()))


def _segment(source: Element) -> Segment:
    spaces = (outer.get(xmlfiles.SPACE) for outer in (source, *source.iterancestors()))
    is_exact = next(filter(None, spaces), "") == "preserve"

    def text(part: str | None) -> list[str | Code]:
        parts = [part or ""] if is_exact else re.split(r"(?<![ \t])([ \t]*+\n\s*+)", part or "")
        return [Code("wrap", own) if number % 2 else own for number, own in enumerate(parts)]

    def items(parent: Element) -> Iterator[str | Code]:
        yield from text(parent.text)
        for child in parent:
            name = local(child)
            is_kept = (
                child.get("translate") == "no" or child.get("mtype") == "protected"
                if name
                else False
            )
            if name in _AROUND_TEXT and not is_kept and "".join(child.itertext()).strip():
                yield Code("open", child, child)
                yield from items(child)
                yield Code("close", child, child)
            elif name in _HALVES:
                yield Code(
                    _HALVES[name],
                    child,
                    child.get("rid") or child.get("startRef") or child.get("id"),
                )
            elif name and child.get("ctype") == "lb":
                yield Code("break", child)
            else:
                yield Code("word" if is_kept or name in ("x", "ph") else "mark", child)
            yield from text(child.tail)

    return tidied(items(source))


def _fill(target: Element, segment: Segment) -> None:
    target[:], target.text, parent = [], None, target
    for item in segment:
        if isinstance(item, str) or item.kind == "wrap":
            append_text(parent, item if isinstance(item, str) else item.value)
        elif item.name is not item.value:
            parent.append(deepcopy(item.value))
            parent[-1].tail = None
        elif item.kind == "open":
            parent.append(parent.makeelement(item.value.tag, item.value.attrib))
            parent = parent[-1]
        else:
            parent = parent.getparent()
