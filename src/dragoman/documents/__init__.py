"""File formats. Each extracts a file's segments, and merges their translations back in."""

from importlib import import_module
from pathlib import PurePath

from dragoman.documents.document import Document, SourceFile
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
"""The module for each extension. It has `extract(file)`, which gives a `Document`."""

NOT_TEXT = (".doc", ".odt", ".pdf", ".pptx", ".xlsx", ".epub", ".rtf", ".zip", ".mo", ".tmx")


def extract(file: SourceFile) -> Document:
    if not (module := FORMATS.get(PurePath(file.name).suffix.lower())):
        raise unknown_format(file.name)
    if len(file.content) > MAX_BYTES:
        raise DragomanError(f"{file.name} has over {MAX_BYTES // 10**6} MB. Split it.")
    document: Document = import_module(f"{__name__}.{module}").extract(file)
    return document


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
