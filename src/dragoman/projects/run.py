"""A folder or a file, into each of some languages, with only what has changed translated."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from dragoman import formats
from dragoman.formats.document import SourceFile
from dragoman.projects import files
from dragoman.projects.bilingual import BilingualUpdate
from dragoman.projects.files import Item
from dragoman.projects.ledger import Ledger, ledger_path, open_ledger
from dragoman.projects.readback import Unmatched, read_file
from dragoman.projects.records import FileRecord
from dragoman.projects.updating import DocumentUpdate, Known, Result, Update
from dragoman.system.errors import DragomanError, warn
from dragoman.system.files import atomically
from dragoman.system.partials import clear_abandoned
from dragoman.text.languages import Languages
from dragoman.text.segments import Translated
from dragoman.translating.decoding import Options
from dragoman.translating.files import Progress, Target, no_progress
from dragoman.translating.pipeline import Pipeline, size

_GROUP_CHARACTERS = 20_000  # of due text, which is enough to fill the engine's batches
_GROUP_BYTES = 2_000_000  # of the files that wait for it

Advance = Callable[[float], None] | None
State = Literal["written", "unchanged", "copied", "failed"]


class Outcome(NamedTuple):
    """What became of one file in one language."""

    out: Path
    languages: Languages | None
    state: State
    translations: Sequence[Translated] = ()  # of all its segments
    fresh: Sequence[Translated] = ()  # of those that were translated in this run
    error: str = ""


@dataclass(frozen=True)
class Project:
    source: Path
    targets: Sequence[Target]
    options: Options = field(default_factory=Options)
    encoding: str = "utf-8"
    copied: Sequence[str] = ()  # patterns of files that are not to be translated
    review: Path | None = None

    def run(self, progress: Progress = no_progress) -> Iterator[Outcome]:
        for target in self.targets:
            target.pipeline.check(self.options)
            self._check_out(target.out)
        if self.source.is_dir():
            ours = (self.review, *(target.out for target in self.targets))
            items = list(
                files.items_of(self.source, self.copied, {one.resolve() for one in ours if one})
            )
        else:
            items = [Item(self.source, "", is_translated=True)]

        total = sum(_size(item) for item in items if item.is_translated)
        with progress(total * len(self.targets)) as advance:
            for pipeline, out in self.targets:
                path = ledger_path(out, pipeline.languages and pipeline.languages[1])
                with open_ledger(path, pipeline.languages) as ledger:
                    yield from _Pass(self, pipeline, out, ledger, advance).run(items)

    def _check_out(self, out: Path) -> None:
        source = self.source
        if source.is_dir():
            if out.exists() and not out.is_dir():
                raise DragomanError(f"{out} is a file, but {source} is a folder. Name a folder.")
            if source.resolve().is_relative_to(out.resolve()):
                raise DragomanError(f"{out} holds the source. Name another folder with --out.")
            return
        if source.suffix.lower() not in formats.FORMATS:
            raise formats.unknown_format(str(source))
        formats.check_output(source, out)
        if out.exists() and not out.is_file():
            raise DragomanError(f"{out} is no file. Name a file to write.")
        if out.resolve() == source.resolve() and not formats.is_bilingual(source.name):
            raise DragomanError(f"{out} is the input file. Name another, so that it is kept.")


def _size(item: Item) -> int:
    return item.path.stat().st_size if item.path.is_file() else 0


class _Waiting(NamedTuple):
    item: Item
    update: Update
    output: bytes | None  # as it was read


class _Pass(NamedTuple):
    """Through all the files, for one language."""

    project: Project
    pipeline: Pipeline
    out: Path
    ledger: Ledger
    advance: Advance

    def run(self, items: Sequence[Item]) -> Iterator[Outcome]:
        group: list[_Waiting] = []
        names, characters, held = set(), 0, 0
        for folder in {(self.out / item.name).parent for item in items}:
            clear_abandoned(folder)  # once, and not for each of its files
        for item in items:
            try:
                if item.name in names:
                    raise DragomanError(f"{item.path} has the output of another file. Move one.")
                names.add(item.name)
                if not item.is_translated:
                    yield self._copy(item)
                    continue
                group.append(self._plan(item))
            except (DragomanError, OSError, Unmatched) as error:
                yield self._failure(item, error)
                continue
            characters += sum(map(size, group[-1].update.due))
            held += _size(item)
            if not group[-1].update.due:
                yield from self._translate([group.pop()])
            if characters >= _GROUP_CHARACTERS or held >= _GROUP_BYTES:
                yield from self._translate(group)
                group, characters, held = [], 0, 0
        yield from self._translate(group)

        for name in sorted(set(self.ledger.names) - names):
            if (self.out / name).is_file():
                warn(f"{self.out / name} no longer has a source. Delete it if it is not needed.")

    def _copy(self, item: Item) -> Outcome:
        if not item.path.is_file():
            raise DragomanError(f"cannot copy {item.path}: it is no file, or a broken link.")
        old = self.ledger.get(item.name) or FileRecord(item.name)
        record, has_written = files.copy(item.path, self.out / item.name, old)
        self.ledger.put(record)
        return self._outcome(item, "copied" if has_written else "unchanged")

    def _plan(self, item: Item) -> _Waiting:
        out, languages = self.out / item.name, self.pipeline.languages
        if item.path.exists() and not item.path.is_file():
            raise DragomanError(f"{item.path} is no file, and so cannot be kept up to date.")
        source = SourceFile(str(item.path), read_file(item.path), languages, self.project.encoding)
        output = read_file(out) if out.exists() else None
        old = self.ledger.get(item.name)
        if old and old.source and not old.records:  # it was a copy until now
            old = None
        known = Known(
            source, output or None, old, self.ledger.corrections, self.pipeline.memory.has
        )
        is_bilingual = formats.is_bilingual(source.name)
        return _Waiting(item, (BilingualUpdate if is_bilingual else DocumentUpdate)(known), output)

    def _translate(self, group: Sequence[_Waiting]) -> Iterator[Outcome]:
        segments = [segment for one in group for segment in one.update.due]
        advance, total = self.advance, sum(_size(one.item) for one in group)
        scale = total / (sum(map(size, segments)) or 1)
        if advance and not segments:
            advance(total)
        try:
            tell = advance and (lambda characters: advance(characters * scale))
            found = self.pipeline.translate(segments, self.project.options, tell)
            translations = iter([best[0].translated for best in found])
        except DragomanError as error:
            if len(group) == 1:
                yield self._failure(group[0].item, error)
            for one in group if len(group) > 1 else ():  # to find the file that is at fault
                yield from self._translate([one])
            return

        for one in group:
            try:
                yield self._write(
                    one, one.update.finish([*islice(translations, len(one.update.due))])
                )
            except (DragomanError, OSError, Unmatched) as error:
                if isinstance(error, Unmatched) and (so_far := one.update.so_far):
                    self.ledger.put(replace(so_far, name=one.item.name))
                yield self._failure(one.item, error)

    def _write(self, waiting: _Waiting, result: Result) -> Outcome:
        item, out = waiting.item, self.out / waiting.item.name
        is_new = result.content != waiting.output
        if is_new:
            if (read_file(out) if out.exists() else None) != waiting.output:
                raise DragomanError(f"{out} was saved during the run, and stays. Run it again.")
            out.parent.mkdir(parents=True, exist_ok=True)
            if result.may_lose and waiting.output:
                _keep_a_copy(out, waiting.output)
            with atomically(out, clears=False) as partial:
                partial.write_bytes(result.content)
        self.ledger.put(replace(result.record, name=item.name))
        outcome = self._outcome(item, "written" if is_new else "unchanged")
        return outcome._replace(translations=result.translations, fresh=result.fresh)

    def _outcome(self, item: Item, state: State) -> Outcome:
        return Outcome(self.out / item.name, self.pipeline.languages, state)

    def _failure(self, item: Item, error: Exception) -> Outcome:
        message = str(error)
        if isinstance(error, OSError):
            message = f"{error.filename or item.path}: {error.strerror or error}."
        elif isinstance(error, Unmatched):
            message = (
                f"{self.out / item.name} cannot be matched with its source, and is left untouched: "
                f"{error}. Undo that edit, or move the file away to have it written anew."
            )
        return self._outcome(item, "failed")._replace(error=message)


def _keep_a_copy(out: Path, content: bytes) -> None:
    names = (out.with_name(f".{out.stem}.{number}{out.suffix}") for number in range(1, 10**6))
    copy = next(name for name in names if not name.exists())
    with atomically(copy) as partial:
        partial.write_bytes(content)
    warn(
        f"{out} is written anew, with the texts that it had. Any other edit, such as to its "
        f"layout, is only in the copy {copy.name} beside it."
    )
