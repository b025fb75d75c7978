"""The model folder, as docs/reference/model-folder.md describes it. Opening one needs no torch."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dragoman.spec.architecture import Spec
from dragoman.spec.config import (
    MAX_ALPHA,
    MAX_POSITIONS,
    ModelConfig,
    is_number,
    is_valid_alpha,
    refuse_unknown_settings,
    updated_config,
)
from dragoman.spec.language_pairs import Prefixes, prefixes_from_json, prefixes_to_json
from dragoman.spec.lexical_shortlist import SHORTLIST_FILE, LexicalShortlist
from dragoman.spec.paper_compatibility import PAPER_CLASS, was_trained_as_paper_class
from dragoman.spec.stored_run import was_fine_tuned
from dragoman.system.errors import DragomanError
from dragoman.system.files import atomic_write, damaged_file_error, write_text
from dragoman.text.languages.tags import LanguagePair
from dragoman.text.tasks import PLAIN_TEXT_TASKS, TASKS_BY_VERB, TRANSLATION, Task
from dragoman.text.tokenizers.tokenizer_pair import TOKENIZER_FILE, TOKENIZER_FILES, TokenizerPair

# `weights` is imported only where it is used, since NumPy takes longer to import than the native
# engine takes to translate a sentence.
if TYPE_CHECKING:
    from dragoman.spec.weights import Arrays

FORMAT_VERSION = 3
CONFIG_FILE, WEIGHTS_FILE = "config.json", "model.safetensors"
ADAPTERS_FILE = "learned/lora.safetensors"  # if its weights have learned from corrections
_CONFIG_KEYS = (
    "format_version",
    "languages",
    "pairs",
    "every_pair",
    "task",
    "class",
    "own_class",
    "longest_source",
    "alpha",
    "extra_characters",
    "tokenizer_sha256",
    "shortlist_sha256",
    "model",
)


@dataclass(frozen=True)
class Bundle:
    """A model's settings, tokenizers, languages and weights: all that its folder holds."""

    model: ModelConfig
    tokenizers: TokenizerPair
    languages: LanguagePair | None  # what it translates when a request names no languages
    longest_source: int  # in tokens, among the sentences that the model learned from
    weights: "Arrays"
    notes: Mapping[str, Any]  # where the weights came from: a step and its scores, or an import
    prefixes: Prefixes = field(default_factory=dict)
    """For a model with several pairs of languages, the text before a source that asks for each."""
    class_name: str | None = None
    """The user's own network class, if the weights are for one. It is never imported by name."""
    text_task: Task | None = None
    """The task of a model of plain text. For other models, the tokenizers tell the task."""
    alpha: float | None = None
    """The length penalty's exponent that did best on validation, if training has chosen one."""
    lexical_shortlist: LexicalShortlist | None = None
    """The one that an imported model came with. The engine then makes none of its own."""

    @property
    def task(self) -> Task:
        return self.text_task or self.tokenizers.task

    @property
    def pairs(self) -> list[LanguagePair]:
        """All the language pairs that it translates, with `languages` first."""
        default = [self.languages] if self.languages else []
        return default + [pair for pair in self.prefixes if pair != self.languages]

    def for_pair(self, pair: LanguagePair | None) -> "Bundle":
        """The same model, with a tokenizer that asks for this pair before each sentence."""
        if pair is None or pair not in self.prefixes:
            return replace(self, languages=pair)
        tokenizers = self.tokenizers.with_prefix(self.prefixes[pair])
        return replace(self, languages=pair, tokenizers=tokenizers)

    def save(self, folder: Path) -> None:
        """Write each file atomically.

        Only the weights and `alpha` differ between two saves of a run, so a save that is
        interrupted between two files still leaves a working model.
        """
        from dragoman.spec.weights import write_arrays

        folder.mkdir(parents=True, exist_ok=True)
        digests = {
            name: _write_with_digest(folder / name, content)
            for name, content in self.tokenizers.files().items()
        }
        shortlist_digest = self.lexical_shortlist and _write_with_digest(
            folder / SHORTLIST_FILE, self.lexical_shortlist.content
        )
        write_arrays(folder / WEIGHTS_FILE, self.weights, self.notes)
        config = {
            "format_version": FORMAT_VERSION,
            "languages": self.languages,
            **prefixes_to_json(self.prefixes),
            "task": self.task.verb,
            "class": self.class_name,
            **({"own_class": True} if self.class_name == PAPER_CLASS else {}),
            "longest_source": self.longest_source,
            "alpha": self.alpha,
            "extra_characters": self.tokenizers.source.extra_characters,
            "tokenizer_sha256": digests,
            "shortlist_sha256": shortlist_digest,
            "model": asdict(self.model),
        }
        write_text(folder / CONFIG_FILE, json.dumps(config, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        return cls.load_metadata(folder).with_weights(folder)

    @classmethod
    def load_metadata(cls, folder: Path) -> "Bundle":
        """Load everything but the weights and their notes, which is quick."""
        path = folder / CONFIG_FILE
        if not path.is_file():
            raise DragomanError(
                f"{folder} is not a model: there is no {path}. "
                "Name a folder that `dragoman train` or `dragoman import` wrote."
            )
        config = read_versioned_json(path, FORMAT_VERSION)
        refuse_unknown_settings(config, _CONFIG_KEYS, str(path))
        model = updated_config(ModelConfig(), config.get("model"), f"{path}, model")
        match config.get("languages"):
            case None:
                languages = None
            case [str(source), str(target)]:
                languages = (source, target)
            case _:
                raise DragomanError(f'{path}: languages must be null or a pair like ["en", "de"].')
        longest: Any = config.get("longest_source")
        if not (is_number(longest, whole=True) and 1 <= longest <= MAX_POSITIONS):
            raise DragomanError(f"{path}: longest_source must be from 1 to {MAX_POSITIONS:,}.")
        digests = config.get("tokenizer_sha256")
        if config["format_version"] == 1:
            digests = {TOKENIZER_FILE: digests}
        tokenizers = _read_tokenizers(folder, digests)
        tokenizers = tokenizers.with_extra_characters(_extra_characters(config, folder))
        source_size, target_size = map(len, tokenizers)  # a parser's source has no tokens for moves
        if target_size != model.vocab_size or source_size > (
            model.source_vocab_size or target_size
        ):
            raise _mismatch_error(folder, TOKENIZER_FILE)
        prefixes = prefixes_from_json(config, path)
        class_name = config.get("class")
        if not (class_name is None or (isinstance(class_name, str) and class_name.isidentifier())):
            raise DragomanError(f"{path}: class must be null or the name of a class.")
        may_be_papers = class_name == PAPER_CLASS and not config.get("own_class")
        if may_be_papers and was_trained_as_paper_class(folder / WEIGHTS_FILE, model):
            class_name = None
        task = TASKS_BY_VERB.get(str(config.get("task", TRANSLATION.verb)))
        if task is None:
            raise DragomanError(f"{path}: task must be one of {', '.join(TASKS_BY_VERB)}.")
        text_task = task if task in PLAIN_TEXT_TASKS else None
        if model.shape == "decoder" and not text_task:
            tokenizers = tokenizers.for_decoder_only()
        alpha = config.get("alpha")
        if not (alpha is None or is_valid_alpha(alpha)):
            raise DragomanError(f"{path}: alpha must be null or a number from 0 to {MAX_ALPHA}.")
        return cls(
            model,
            tokenizers,
            languages,
            longest,
            weights={},
            notes={},
            prefixes=prefixes,
            class_name=class_name,
            text_task=text_task,
            alpha=alpha,
            lexical_shortlist=_read_shortlist(folder, config.get("shortlist_sha256")),
        )

    def with_weights(self, folder: Path, lazily: bool = False) -> "Bundle":
        """Add the folder's weights. `lazily`, they are checked now but read again at each use."""
        from dragoman.spec.weights import open_arrays

        weights, shapes, notes = open_arrays(folder / WEIGHTS_FILE, lazily)
        # Only a user's class can tell whether weights fit it.
        if not self.class_name and shapes != Spec(self.model).tensors:
            raise _mismatch_error(folder, WEIGHTS_FILE)
        return replace(self, weights=weights, notes=notes)


def _read_tokenizers(folder: Path, digests: object) -> TokenizerPair:
    if not (isinstance(digests, dict) and digests.keys() <= TOKENIZER_FILES):
        raise damaged_file_error(folder / CONFIG_FILE)
    files = {name: _read_checked(folder / name, digest) for name, digest in digests.items()}
    try:
        return TokenizerPair.from_files(files)
    except (LookupError, TypeError, ValueError, RuntimeError):
        raise damaged_file_error(folder / CONFIG_FILE) from None


def _extra_characters(config: Mapping[str, Any], folder: Path) -> str | None:
    if "extra_characters" not in config:
        return None if was_fine_tuned(folder) else ""
    if not isinstance(characters := config["extra_characters"], str | None):
        raise DragomanError(f"{folder / CONFIG_FILE}: extra_characters must be null or a text.")
    return characters


def _read_shortlist(folder: Path, digest: object) -> LexicalShortlist | None:
    if digest is None:
        return None
    try:
        return LexicalShortlist(_read_checked(folder / SHORTLIST_FILE, digest))
    except ValueError:
        raise damaged_file_error(folder / SHORTLIST_FILE) from None


def _write_with_digest(path: Path, content: bytes) -> str:
    with atomic_write(path) as partial:
        partial.write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def _read_checked(path: Path, digest: object) -> bytes:
    content = _read_bytes(path)
    if hashlib.sha256(content).hexdigest() != digest:
        raise damaged_file_error(path)
    return content


def _mismatch_error(folder: Path, name: str) -> DragomanError:
    return DragomanError(
        f"{folder / name} doesn't fit the settings in {folder / CONFIG_FILE}. "
        "Restore both from a copy."
    )


def read_versioned_json(path: Path, newest: int) -> dict[str, Any]:
    """Read a JSON file that dragoman wrote, and refuse a format version past `newest`."""
    try:
        content = json.loads(_read_bytes(path))
    except json.JSONDecodeError as error:
        raise DragomanError(f"{path}, line {error.lineno}: {error.msg}. Mend the JSON.") from None
    except (ValueError, RecursionError):
        raise damaged_file_error(path) from None
    if isinstance(content, dict) and "model_type" in content:
        raise DragomanError(
            f"{path.parent} is a Hugging Face model. Run `dragoman import` on it first."
        )
    if not isinstance(content, dict) or not is_number(content.get("format_version"), whole=True):
        raise DragomanError(f"{path} has no format_version, so dragoman did not write it.")
    if content["format_version"] > newest:
        raise DragomanError(
            f"{path} has format version {content['format_version']}, but this release reads "
            f"versions up to {newest}. Upgrade dragoman."
        )
    return content


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DragomanError(f"cannot read {path}: {error.strerror}. Restore it.") from None
