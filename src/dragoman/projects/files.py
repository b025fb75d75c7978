"""Which files of a folder are translated, and copying the others."""

import filecmp
import hashlib
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from dragoman import formats
from dragoman.formats.structured import START_BYTES
from dragoman.projects.ledger import JOURNAL_SUFFIX, SUFFIX, ledger_path
from dragoman.projects.records import FileRecord
from dragoman.system.errors import warn
from dragoman.system.files import atomically

SETTINGS = (
    *(".*", "*config.*", "*config.*.json", "*lock.json", "*lock.yaml", "*schema.json"),
    *("package.json", "composer.json", "manifest.json", "contents.json", "mkdocs*.y*ml"),
    *("pubspec.yaml", "*compose*.y*ml", "l10n.yaml", "gradle*.properties", "log4j*.properties"),
    *("requirements*.txt", "robots.txt", "cmakelists.txt", "licen[cs]e*", "copying*"),
)
"""Names of files in a format of ours that hold no text to translate, in any letter case."""

_SKIPPED_FOLDERS = ("node_modules", "__pycache__")


class Item(NamedTuple):
    path: Path
    name: str  # within the output's folder
    is_translated: bool


def items_of(folder: Path, copied: Sequence[str], skipped: Collection[Path]) -> Iterator[Item]:
    """In order. Hidden folders are left out, and so is any output of ours within the folder."""

    def is_wanted(path: Path) -> bool:
        is_ours = path.name.endswith((SUFFIX, JOURNAL_SUFFIX)) or ledger_path(path, None).exists()
        return not is_ours and path.resolve() not in skipped and not path.name.startswith("~$")

    def cannot_list(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=cannot_list):
        visible = (
            one for one in folders if not one.startswith(".") and one not in _SKIPPED_FOLDERS
        )
        folders[:] = sorted(one for one in visible if is_wanted(Path(parent, one)))
        for link in (Path(parent, one) for one in folders if Path(parent, one).is_symlink()):
            warn(f"{link} is a link to a folder, and is left out.")
        for path in filter(is_wanted, (Path(parent, name) for name in sorted(names))):
            name = PurePosixPath(path.relative_to(folder).as_posix())
            is_translated = _is_translated(path, name, copied)
            is_template = is_translated and name.suffix.lower() == ".pot"
            yield Item(path, str(name.with_suffix(".po") if is_template else name), is_translated)


def _is_translated(path: Path, name: PurePosixPath, copied: Sequence[str]) -> bool:
    suffix = name.suffix.lower()
    if suffix not in formats.FORMATS:
        return False
    is_prose = formats.FORMATS[suffix] in ("markdown", "html") and not name.name.startswith(".")
    if not is_prose and any(fnmatch(name.name.lower(), pattern) for pattern in SETTINGS):
        return False
    parts = (name.name, str(name), *map(str, name.parents))
    if any(fnmatch(part, pattern.rstrip("/")) for part in parts for pattern in copied):
        return False
    if suffix == ".xml" and path.is_file():
        from dragoman.formats.strings.android import is_android

        with path.open("rb") as file:
            return is_android(file.read(START_BYTES))
    return True


def copy(source: Path, out: Path, old: FileRecord) -> tuple[FileRecord, bool]:
    """The new record, and whether it wrote. A picture that a person has replaced stays."""
    new = FileRecord(old.name, source=_digest(source))
    if out.exists():
        if new.source == old.source or filecmp.cmp(source, out, shallow=False):
            return new, False
        if _digest(out) != old.source:
            warn(f"{out} is not our copy of {source}, and stays. Delete it to get a new copy.")
            return new, False
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomically(out, clears=False) as partial:
        shutil.copyfile(source, partial)
    shutil.copymode(source, out)
    return new, True


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
