"""gettext's PO. Entries with no translation get one, and are marked fuzzy for review."""

import gettext
import re
from typing import Any

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from dragoman.data.memories import read_catalogue
from dragoman.documents.job import Job
from dragoman.documents.labels import translate_labels
from dragoman.errors import DragomanError
from dragoman.text.protected import protect
from dragoman.text.segments import text_of


def translate(content: bytes, job: Job) -> bytes:
    catalogue = read_catalogue(content, job.name, job.encoding)
    job.check_languages(None, catalogue.metadata.get("Language"))
    entries = [entry for entry in catalogue if not entry.obsolete and entry.msgid]
    forms = _plural_forms(catalogue, job) if any(entry.msgid_plural for entry in entries) else []
    work = [(e, -1, [e.msgid]) for e in entries if not (e.msgid_plural or e.msgstr)]
    for entry in (entry for entry in entries if entry.msgid_plural):
        # gettext wants the plural's placeholders in any form that is not for 1 alone.
        one, many = protect([entry.msgid], number="one"), [entry.msgid_plural]
        missing = (n for n in range(len(forms)) if not entry.msgstr_plural.get(n))
        work += [(entry, n, one if forms[n] == {1} else many) for n in missing]  # type: ignore[misc]
        for spare in [n for n, text in entry.msgstr_plural.items() if n >= len(forms) and not text]:
            del entry.msgstr_plural[spare]
    translated = translate_labels([segment for *_, segment in work], job)
    for (entry, form, _), segment in zip(work, translated, strict=True):
        if form < 0:
            entry.msgstr = text_of(segment)
        else:
            entry.msgstr_plural[form] = text_of(segment)
        if not entry.fuzzy:
            entry.flags.insert(0, "fuzzy")
    if job.languages and not catalogue.metadata.get("Language"):
        catalogue.metadata["Language"] = job.languages[1]
    catalogue.metadata["Content-Type"] = "text/plain; charset=UTF-8"
    return str(catalogue).replace("\n", "\r\n" if b"\r\n" in content else "\n").encode()


def _plural_forms(catalogue: Any, job: Job) -> list[set[int]]:
    """Which numbers up to 200 each form is for. A template gets the target language's rule."""
    pattern = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
    try:
        if not (rule := pattern.search(catalogue.metadata.get("Plural-Forms", ""))):
            language = catalogue.metadata.get("Language") or (job.languages or ("", ""))[1]
            catalogue.metadata["Plural-Forms"] = get_plural(language.replace("-", "_")).plural_forms
            rule = pattern.search(catalogue.metadata["Plural-Forms"])
        form = gettext.c2py(rule[2].strip() if rule else "")
        return [
            {n for n in range(200) if form(n) == own} for own in range(int(rule[1] if rule else 0))
        ]
    except (ArithmeticError, TypeError, UnknownLocaleError, ValueError):
        raise DragomanError(
            f"{job.name} has plurals, but no usable Plural-Forms in its header. Run msginit on it."
        ) from None
