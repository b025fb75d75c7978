"""The model folder, as `docs/model-folder.md` describes it. Opening one needs no torch."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from dragoman.config import MAX_TOKENS, ModelConfig, is_number, refuse_unknown, updated
from dragoman.errors import DragomanError
from dragoman.files import atomically, write_text
from dragoman.text.languages import Languages
from dragoman.text.tokenizer import Tokenizer

FORMAT_VERSION = 1
CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.model"
_KEYS = ("format_version", "languages", "longest_source", "tokenizer_sha256", "model")

Arrays = Mapping[str, npt.NDArray[Any]]


@dataclass(frozen=True)
class Bundle:
    """All that it takes to translate."""

    model: ModelConfig
    tokenizer: Tokenizer
    languages: Languages | None
    longest_source: int  # in tokens, among the sentences that the model learned from
    weights: Arrays
    notes: Mapping[str, Any]  # where the weights came from: the step and its scores

    def save(self, folder: Path) -> None:
        """Only the weights differ between two saves of a run, so a reader never sees a mixture."""
        folder.mkdir(parents=True, exist_ok=True)
        with atomically(folder / TOKENIZER) as partial:
            partial.write_bytes(self.tokenizer.model)
        write_arrays(folder / WEIGHTS, self.weights, self.notes)
        config = {
            "format_version": FORMAT_VERSION,
            "languages": self.languages,
            "longest_source": self.longest_source,
            "tokenizer_sha256": hashlib.sha256(self.tokenizer.model).hexdigest(),
            "model": asdict(self.model),
        }
        write_text(folder / CONFIG, json.dumps(config, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        path = folder / CONFIG
        if not path.is_file():
            raise DragomanError(
                f"{folder} is not a model: there is no {path}. "
                "Name a folder that `dragoman train --out` wrote."
            )
        config = read_versioned(path, FORMAT_VERSION)
        refuse_unknown(config, _KEYS, str(path))
        model = updated(ModelConfig(), config.get("model"), f"{path}, model")
        match config.get("languages"):
            case None:
                languages = None
            case [str(source), str(target)]:
                languages = (source, target)
            case _:
                raise DragomanError(f'{path}: languages must be null or a pair like ["en", "de"].')
        longest: Any = config.get("longest_source")
        if not (is_number(longest, whole=True) and 1 <= longest <= MAX_TOKENS):
            raise DragomanError(f"{path}: longest_source must be from 1 to {MAX_TOKENS:,}.")
        vocabulary = _read_bytes(folder / TOKENIZER)
        if hashlib.sha256(vocabulary).hexdigest() != config.get("tokenizer_sha256"):
            raise _damaged(folder / TOKENIZER)
        tokenizer = Tokenizer(vocabulary)
        weights, notes = read_arrays(folder / WEIGHTS)
        shapes = {name: array.shape for name, array in weights.items()}
        if shapes != model.weight_shapes() or len(tokenizer) != model.vocab_size:
            raise DragomanError(
                f"{folder / WEIGHTS} doesn't fit the settings in {path}. Restore both from a copy."
            )
        return cls(model, tokenizer, languages, longest, weights, notes)


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A JSON object of ours, unless a later release wrote it."""
    try:
        content = json.loads(_read_bytes(path))
    except json.JSONDecodeError as error:
        raise DragomanError(f"{path}, line {error.lineno}: {error.msg}. Mend the JSON.") from None
    except (ValueError, RecursionError):
        raise _damaged(path) from None
    if not isinstance(content, dict) or not is_number(content.get("format_version"), whole=True):
        raise DragomanError(f"{path} has no format_version, so dragoman did not write it.")
    if content["format_version"] > newest:
        raise DragomanError(
            f"{path} has format version {content['format_version']}, but this release reads "
            f"versions up to {newest}. Upgrade dragoman."
        )
    return content


def write_arrays(path: Path, arrays: Arrays, notes: Mapping[str, Any]) -> None:
    """A safetensors file that carries its notes and its own checksum, so one rename commits all."""
    # One key, since the library writes several in a random order and equal runs should give
    # equal files.
    metadata = {"dragoman": json.dumps({"sha256": checksum(arrays, notes), "notes": notes})}
    with atomically(path) as partial:
        try:
            safetensors.numpy.save_file(dict(arrays), partial, metadata)
        except SafetensorError as error:
            raise OSError(str(error)) from None


def read_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    try:
        with safe_open(path, framework="numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            header = json.loads(file.metadata()["dragoman"])
        if header["sha256"] == checksum(arrays, header["notes"]):
            return arrays, header["notes"]
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RecursionError):
        pass
    raise _damaged(path)


def checksum(arrays: Arrays, notes: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(notes, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {list(array.shape)}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DragomanError(f"cannot read {path}: {error.strerror}. Restore it.") from None


def _damaged(path: Path) -> DragomanError:
    state = "is cut short or altered" if path.exists() else "is missing"
    return DragomanError(f"{path} {state}. Restore it from a copy, or train again.")
