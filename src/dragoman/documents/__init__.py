"""Files in and out around a translator. Each format finds its segments, and puts them back."""

from importlib import import_module
from pathlib import PurePath

from dragoman.documents.job import Job
from dragoman.errors import DragomanError

MAX_BYTES = 100_000_000

FORMATS = {
    ".txt": "plain",
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".srt", ".vtt"), "subtitles"),
    **dict.fromkeys((".po", ".pot"), "po"),
    **dict.fromkeys((".xlf", ".xliff"), "xliff"),
    ".docx": "docx",
}
"""The module for each extension. It has `translate(content, job)`, from bytes to bytes."""

NOT_TEXT = (".doc", ".odt", ".pdf", ".pptx", ".xlsx", ".epub", ".rtf", ".zip", ".mo", ".tmx")


def translate_document(content: bytes, job: Job) -> bytes:
    if not (module := FORMATS.get(PurePath(job.name).suffix.lower())):
        raise unknown_format(job.name)
    if len(content) > MAX_BYTES:
        raise DragomanError(f"{job.name} has over {MAX_BYTES // 10**6} MB. Split it.")
    translated: bytes = import_module(f"{__name__}.{module}").translate(content, job)
    return translated


def check_output(source: PurePath, out: PurePath) -> None:
    """A name that promises another format would be given a file that nothing opens."""
    old, new = source.suffix.lower(), out.suffix.lower()
    is_same = old == new or FORMATS.get(old) == FORMATS.get(new, "") != "subtitles"
    if new in (*FORMATS, *NOT_TEXT) and new not in (".txt", ".md") and not is_same:
        raise DragomanError(
            f"{out} would not be {new}: the format stays that of {source}. Give it that extension."
        )


def unknown_format(name: str) -> DragomanError:
    return DragomanError(f"cannot translate {name}. Save it as one of: {' '.join(FORMATS)}")
