"""The file of records beside an output, as `docs/reference/projects.md` describes it.

A record is a line of JSON, with a blank line after it, so that git merges changes to neighbours.
Only one file's records are in memory at a time. Each file that is done goes into a journal at
once, and the journal into the ledger at the end, so a run that is killed loses nothing.
"""

import json
import tempfile
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from filelock import FileLock, Timeout

from dragoman.projects.records import FileRecord, Record, Stored, StoredCode, digest
from dragoman.system.errors import DragomanError
from dragoman.system.files import atomically
from dragoman.text.doubts import KINDS, Doubt
from dragoman.text.languages import Languages, same_language
from dragoman.text.segments import Kind, Match, Origin

FORMAT_VERSION = 1
SUFFIX, JOURNAL_SUFFIX = ".dragoman.jsonl", ".dragoman.journal"

_OF_A_FILE = ("start", "source", "written")
_DEFAULTS = {one.name: one.default for one in fields(Record)}


def ledger_path(out: Path, language: str | None) -> Path:
    """A string catalogue holds all of its languages, and has a ledger for each."""
    out = out.resolve()
    own = f".{language}" if language and out.suffix.lower() == ".xcstrings" else ""
    return out.with_name(f".{out.name}{own}{SUFFIX}")


@contextmanager
def open_ledger(path: Path, languages: Languages | None) -> Iterator["Ledger"]:
    lock = FileLock(Path(tempfile.gettempdir(), f"dragoman-{digest(str(path))}.lock"), mode=0o666)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise DragomanError(
            f"another dragoman is updating {path}. Wait until it is done."
        ) from None
    try:
        ledger = Ledger(path)
        ledger.settle_languages(languages)
        try:
            yield ledger
        finally:
            ledger.save()
    finally:
        lock.release()


class Ledger:
    def __init__(self, path: Path):
        self.path = path
        self.languages: Languages | None = None
        self.corrections: dict[Hashable, Record] = {}
        """Those of all files, so that one follows its text when that moves."""
        self._journal = path.with_name(path.name.removesuffix(SUFFIX) + JOURNAL_SUFFIX)
        self._places: dict[str, tuple[Path, int]] = {}  # where each file's records start
        if path.exists():
            self._index()
        if self._journal.exists():
            self._index_journal()

    def settle_languages(self, languages: Languages | None) -> None:
        if self.languages and languages and not all(map(same_language, self.languages, languages)):
            raise DragomanError(
                f"{self.path} says that this output is for {' → '.join(self.languages)}. Name "
                "another --out, or delete both."
            )
        self.languages = self.languages or languages
        if self._journal.exists():  # its last line may be cut short, and must not be added to
            self.save()

    @property
    def names(self) -> list[str]:
        return sorted(self._places)

    def get(self, name: str) -> FileRecord | None:
        if name not in self._places:
            return None
        path, start = self._places[name]
        with path.open("rb") as file:
            file.seek(start)
            if path == self._journal:
                first, *rows = json.loads(file.readline())
            else:
                lines = (json.loads(line) for line in file if line.strip())
                first, rows = next(lines), iter(lambda: _unless_a_file(next(lines, None)), None)
            found = _file_record(first)
            for row in rows:
                (found.retired if row.get("retired") else found.records).append(_record(row))
        return found

    def put(self, new: FileRecord) -> None:
        if new == self.get(new.name):
            return
        self._note_corrections([*new.retired, *new.records])
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._journal.open("ab") as journal:
            self._places[new.name] = self._journal, journal.tell()
            journal.write(_line(_rows(new)))

    def save(self) -> None:
        if not self._journal.exists():
            return
        places = {}
        with atomically(self.path) as partial, partial.open("wb") as file:
            file.write(_line({"format_version": FORMAT_VERSION, "languages": self.languages}))
            for one in filter(None, map(self.get, self.names)):
                places[one.name] = self.path, file.tell()
                file.writelines(b"\n" + _line(row) for row in _rows(one))
        self._places = places
        self._journal.unlink()

    def _note_corrections(self, records: list[Record]) -> None:
        self.corrections |= {one.identity: one for one in records if one.is_corrected}

    def _index(self) -> None:
        """Every line is checked now, so that a damaged ledger changes no file."""
        start = 0
        with self.path.open("rb") as file:
            for number, line in enumerate(file, start=1):
                try:
                    if number == 1:
                        self._read_header(json.loads(line))
                    elif line.strip():
                        self._index_row(json.loads(line), start)
                except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
                    is_conflict = line.startswith((b"<<<<<<<", b"=======", b">>>>>>>"))
                    advice = "Keep one side of git's conflict" if is_conflict else "Restore it"
                    raise DragomanError(
                        f"{self.path}, line {number:,} is no record of dragoman's. {advice}."
                    ) from None
                start += len(line)

    def _read_header(self, header: Any) -> None:
        if header["format_version"] > FORMAT_VERSION:
            raise DragomanError(
                f"{self.path} has format version {header['format_version']}, but this release "
                f"reads versions up to {FORMAT_VERSION}. Upgrade dragoman."
            )
        if header["languages"]:
            source, target = map(_text, header["languages"])
            self.languages = source, target

    def _index_row(self, row: Any, start: int) -> None:
        if "file" in row:
            self._places[_file_record(row).name] = self.path, start
        else:
            self._note_corrections([_record(row)])

    def _index_journal(self) -> None:
        start = 0
        with self._journal.open("rb") as journal:
            for line in journal:
                try:
                    first, *rows = json.loads(line)
                except ValueError:
                    break  # the run was killed as it wrote this
                self._places[first["file"]] = self._journal, start
                self._note_corrections(list(map(_record, rows)))
                start += len(line)


def _unless_a_file(row: Any) -> Any:
    return None if row is None or "file" in row else row


def _line(row: object) -> bytes:
    # A file's name may hold bytes that are not UTF-8, which JSON's escapes can spell.
    return json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def _rows(file: FileRecord) -> list[dict[str, Any]]:
    first = {"file": file.name} | {
        key: value for key in _OF_A_FILE if (value := getattr(file, key))
    }
    return [
        first,
        *map(_row, file.records),
        *(_row(one) | {"retired": True} for one in file.retired),
    ]


def _row(record: Record) -> dict[str, Any]:
    row = {name: value for name, value in vars(record).items() if value != _DEFAULTS[name]}
    for side in ("source", "translation"):
        items = [x if isinstance(x, str) else x[: 2 if x.number is None else 3] for x in row[side]]
        row[side] = items[0] if len(items) == 1 and isinstance(items[0], str) else items
    return row


def _file_record(row: Any) -> FileRecord:
    start, source, written = (_text(row.get(key, "")) for key in _OF_A_FILE)
    return FileRecord(_text(row["file"]), [], [], start, source, written)


def _record(row: Any) -> Record:
    doubts = tuple(Doubt(kind, _text(message)) for kind, message in row.get("doubts", ()))
    origin, match = row.get("origin", "model"), row.get("match")
    if origin not in get_args(Origin) or any(doubt.kind not in KINDS for doubt in doubts):
        raise ValueError
    return Record(
        _stored(row["source"]),
        _stored(row["translation"]),
        _text(row.get("context", "")),
        None if row.get("count") is None else int(row["count"]),
        origin,
        float(row.get("confidence", 1)),
        doubts,
        Match(int(match[0]), _text(match[1]), _text(match[2])) if match else None,
        tuple(map(int, row.get("wraps", ()))),
        *(_text(row.get(name, "")) for name in ("seen", "head", "tail")),
    )


def _stored(items: Any) -> Stored:
    def code(kind: Kind, text: str, number: int | None = None) -> StoredCode:
        if kind not in get_args(Kind):
            raise ValueError
        return StoredCode(kind, _text(text), None if number is None else abs(int(number)))

    if isinstance(items, str):
        return (items,)
    return tuple(item if isinstance(item, str) else code(*item) for item in items)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value
