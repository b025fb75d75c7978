"""A model's shortlists. Each is found at its first use, and then cached beside the packed weights.

A model that has come with a lexical shortlist uses that instead, for all its pairs.

After its first line, a file has the list's `log_rest` as a float32, and then its tokens as int32.
It has no tokens if the pair of languages has proved to be better off without a list.
"""

import math
import os
import struct
from array import array
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from dragoman.runtime.engines.int8.cache_file import read_cache, stamp_of, write_cache
from dragoman.runtime.search.interfaces import Stepper
from dragoman.spec.bundle import ADAPTERS_FILE, Bundle
from dragoman.spec.lexical_shortlist import SHORTLIST_FILE, LexicalShortlist
from dragoman.system import native_modules
from dragoman.system.files import damaged_file_error
from dragoman.system.fork_safety import register_after_fork
from dragoman.text.tasks import TRANSLATION
from dragoman.text.tokenizers.tokenizer import END

_VERSION = 3  # raise it whenever shortlist_probing.py would find another list for the same weights
_LOG_REST = struct.Struct("<f")
_MIN_VOCABULARY = 3000  # with fewer tokens, the output layer takes little time
_MIN_POSITIONS = 64  # ample for the sources and outputs that shortlist_probing.py tries
_MAX_PAIRS = 4  # each list is a copy of much of the output matrix
_ANY_PAIR = ""  # the prefix that a lexical shortlist is kept under


class Shortlists:
    """They are known by the prefix that asks for their pair. Threads can share this."""

    def __init__(self, folder: Path, metadata: Bundle):
        self._folder, self._tokenizers = folder, metadata.tokenizers
        self._lexical = metadata.lexical_shortlist
        prefixes = [_ANY_PAIR] if self._lexical else _prefixes_with_shortlists(metadata)
        if (folder / ADAPTERS_FILE).is_file():
            prefixes = []  # A list might lack the words that the weights have learned.
        self._stamps = {prefix: stamp_of(folder, metadata, _VERSION, prefix) for prefix in prefixes}
        self._compiled: dict[str, Any] = {}
        self._lock = Lock()
        register_after_fork(self)

    def after_fork(self) -> None:
        self._lock = Lock()

    def get(self, model: Any, make_stepper: Callable[[], Stepper], prefix: str) -> Any:
        """The compiled `Shortlist` of the compiled `model`, or None. It lives as long as this."""
        prefix = _ANY_PAIR if self._lexical else prefix
        if prefix in self._stamps and prefix not in self._compiled:
            with self._lock:
                if prefix not in self._compiled:
                    self._compiled[prefix] = self._open(model, make_stepper, prefix)
        return self._compiled.get(prefix)

    def _open(self, model: Any, make_stepper: Callable[[], Stepper], prefix: str) -> Any:
        if self._lexical:
            return _compile_lexical(model, self._lexical, self._folder)
        number = list(self._stamps).index(prefix)
        path = self._folder / (f"model-{number}.shortlist" if number else "model.shortlist")
        with suppress(OSError, ValueError, struct.error):
            return _compile(model, read_cache(path, self._stamps[prefix]))
        if not os.access(self._folder, os.W_OK):
            return None  # To find it at every start would cost more than it saves.

        from dragoman.runtime.engines.int8.shortlist_probing import (
            find_shortlist,  # it imports NumPy
        )

        found = find_shortlist(make_stepper(), self._tokenizers.with_prefix(prefix))
        tokens, log_rest = found or ([], 0.0)
        content = _LOG_REST.pack(log_rest) + array("i", tokens).tobytes()
        write_cache(path, self._stamps[prefix], content)
        return _compile(model, memoryview(content))


def _prefixes_with_shortlists(metadata: Bundle) -> list[str]:
    """Those of all its pairs, or of only its default pair if it has many."""
    config = metadata.model
    may_gain = (
        metadata.task == TRANSLATION
        and config.shape == "encoder-decoder"
        and not config.source_vocab_size  # the target's then has no source tokens to leave out
        and config.vocab_size >= _MIN_VOCABULARY
        and config.position_count >= _MIN_POSITIONS
    )
    if not may_gain:
        return []
    has_few_pairs = 0 < len(metadata.prefixes) <= _MAX_PAIRS
    pairs = metadata.pairs if has_few_pairs else [metadata.languages]
    return [metadata.for_pair(pair).tokenizers.source.prefix for pair in pairs]


def _compile(model: Any, content: memoryview) -> Any:
    (log_rest,), tokens = _LOG_REST.unpack_from(content), array("i")
    tokens.frombytes(content[_LOG_REST.size :])
    return native_modules.engine.Shortlist(model, tokens.tolist(), log_rest) if tokens else None


def _compile_lexical(model: Any, shortlist: LexicalShortlist, folder: Path) -> Any:
    """As in Marian, the tokens that it leaves out have no probability."""
    common, by_source = sorted({END, *shortlist.common}), (shortlist.offsets[1:], shortlist.tokens)
    try:
        return native_modules.engine.Shortlist(model, common, -math.inf, *by_source)
    except ValueError:
        raise damaged_file_error(folder / SHORTLIST_FILE) from None
