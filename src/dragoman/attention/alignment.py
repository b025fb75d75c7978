"""Which source word each target word came from, as far as cross-attention tells."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from dragoman.text.sentences import word_spans
from dragoman.weights import Array


def token_links(cross: Array) -> Array:
    """From cross-attention to [target tokens, source tokens], without the end tokens.

    The last layers look at what is to be written next, and the first at what was just written.
    """
    links: Array = cross[-2:, :, :-1, :-1].sum(axis=(0, 1))
    return links


def word_links(
    links: Array,
    source: str,
    source_tokens: Sequence[str],
    target: str,
    target_tokens: Sequence[str],
) -> tuple[tuple[int, int], ...]:
    """Each target word has one link, to the source word whose tokens its own look at most."""
    if not links.size:
        return ()
    between = _shares(target, target_tokens).T @ links @ _shares(source, source_tokens)
    return tuple((best, word) for word, best in enumerate(between.argmax(axis=1).tolist()))


def _shares(text: str, tokens: Sequence[str]) -> Array:
    """How each token is shared among the words, [tokens, words].

    Characters are matched by their count, which bears an imported tokenizer's normalising.
    """

    def size(part: str) -> int:
        return len("".join(unicodedata.normalize("NFKD", part).split()))

    spans = word_spans(text)
    owners = np.repeat(np.arange(len(spans)), [max(1, size(text[a:b])) for a, b in spans])
    edges = np.cumsum([0, *map(size, tokens)])
    edges = np.rint(edges * len(owners) / max(1, edges[-1])).astype(int)
    shares = np.zeros((len(tokens), len(spans)), np.float32)
    for token, row in enumerate(shares):
        # A lone space, or a part of a character, belongs to what follows.
        start = min(edges[token], len(owners) - 1)
        row[owners[start : max(start + 1, edges[token + 1])]] = 1
    evened: Array = shares / shares.sum(axis=1, keepdims=True)
    return evened
