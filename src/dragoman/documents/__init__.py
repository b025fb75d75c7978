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


def unknown_format(name: str) -> DragomanError:
    return DragomanError(f"cannot translate {name}. Save it as one of: {' '.join(FORMATS)}")
