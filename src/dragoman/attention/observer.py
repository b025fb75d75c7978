"""Runs a model again on a sentence and its translation, to see its attention."""

from collections.abc import Sequence

from dragoman.attention.alignment import token_links, word_links
from dragoman.attention.weights import Attention
from dragoman.engines.pytorch import TorchEngine
from dragoman.text.tokenizers import Tokenizers

Ids = Sequence[int]


class Observer:
    """A target comes with its ids, since a search may spell it in other tokens than `encode`."""

    def __init__(self, engine: TorchEngine, tokenizers: Tokenizers):
        self.engine, (self.source, self.target) = engine, tokenizers

    def attention(self, source: str, target: str, ids: Ids) -> Attention:
        ((_, weights),) = self.engine.attention([self.source.encode(source)], [ids])
        read, written = ([*map(_label, tokens), "</s>"] for tokens in self._spell(source, ids))
        return Attention(source, target, read, written, **weights)

    def align(self, pairs: Sequence[tuple[str, str, Ids]]) -> list[tuple[tuple[int, int], ...]]:
        sources, found = [self.source.encode(source) for source, _, _ in pairs], {}
        for number, weights in self.engine.attention(sources, [ids for _, _, ids in pairs]):
            source, target, ids = pairs[number]
            read, written = self._spell(source, ids)
            start = self.source.prefix_length(sources[number])
            links = token_links(weights["cross"])[:, start:]
            found[number] = word_links(links, source, read[start:], target, written)
        return [found[number] for number in range(len(pairs))]

    def _spell(self, source: str, ids: Ids) -> tuple[list[str], list[str]]:
        unknown = self.source.unknown(source)
        read = self.source.spell(self.source.encode(source), unknown)
        return read, self.target.spell(ids, unknown)


def _label(token: str) -> str:
    """A lone space is ␣, and a byte that begins a character is …."""
    shown = "".join(letter if letter.isprintable() else "␣" for letter in token.strip(" "))
    return shown or ("␣" if token else "…")
