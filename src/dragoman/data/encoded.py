"""A corpus as token ids on disk: written once, and then mapped, not read."""

from collections import Counter
from collections.abc import Container
from itertools import chain, islice
from pathlib import Path

import numpy as np

from dragoman.data.corpus import Corpus
from dragoman.errors import DragomanError
from dragoman.files import atomically
from dragoman.text.tokenizer import Tokenizer

IDS, LENGTHS = "ids.bin", "lengths.bin"
_ID, _LENGTH = np.dtype("<u4"), np.dtype("<u2")


def encode_corpus(
    corpus: Corpus, held_out: Container[str], tokenizer: Tokenizer, max_length: int, folder: Path
) -> None:
    """Each pair's source ids, then its target ids, go in one file. Their counts go in another."""
    skipped: Counter[str] = Counter()
    pairs = (pair for pair in corpus.pairs(skipped) if pair[0] not in held_out)
    used = 0
    with (
        atomically(folder / LENGTHS) as lengths_path,
        atomically(folder / IDS) as ids_path,
        lengths_path.open("wb") as lengths,
        ids_path.open("wb") as ids,
    ):
        while chunk := list(islice(pairs, 10_000)):
            encoded = [(tokenizer.encode(s), tokenizer.encode(t)) for s, t in chunk]
            sides = [side for pair in encoded if max(map(len, pair)) <= max_length for side in pair]
            lengths.write(np.fromiter(map(len, sides), _LENGTH).data)
            ids.write(np.fromiter(chain.from_iterable(sides), _ID).data)
            used += len(sides) // 2
            skipped[f"longer than max_length ({max_length} tokens)"] += len(chunk) - len(sides) // 2
        corpus.report(skipped, used)


class EncodedCorpus:
    """Sentences are held without START or END."""

    def __init__(self, folder: Path):
        try:
            self.lengths = np.fromfile(folder / LENGTHS, _LENGTH).reshape(-1, 2)  # source, target
            self._ids = np.asarray(np.memmap(folder / IDS, _ID, mode="r"))
            self._ends = self.lengths.sum(axis=1, dtype=np.int64).cumsum()
            whole = self._ends[-1] == len(self._ids)
        except (OSError, ValueError, IndexError):
            whole = False
        if not whole:
            raise DragomanError(f"{folder / IDS} is missing or cut. Delete it and run this again.")
        self.target_tokens = int(self.lengths[:, 1].sum(dtype=np.int64)) + len(self)  # with ENDs

    def __len__(self) -> int:
        return len(self.lengths)

    def pair(self, index: int) -> tuple[list[int], list[int]]:
        source, target = self.lengths[index].tolist()
        end = self._ends[index]
        ids = self._ids[end - source - target : end].tolist()
        return ids[:source], ids[source:]
