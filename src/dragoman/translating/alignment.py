"""Which part of a source each part of its translation came from, as far as attention tells."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from dragoman.text.sentences import unit_spans
from dragoman.translating.drafts import Draft, Drafter
from dragoman.weights import Array


def align(drafter: Drafter, drafts: Sequence[Draft]) -> list[Array]:
    """For each, [its text's units, its source's units], with rows that add up to 1."""
    source, target, longest = drafter.source, drafter.target, drafter.model.longest
    sources = [source.encode(draft.read)[:longest] for draft in drafts]
    targets = [draft.tokens[:longest] for draft in drafts]
    found = {}
    for number, cross in drafter.engine.cross_attention(sources, targets):
        draft, start = drafts[number], source.prefix_length(sources[number])
        unknown = source.unknown(draft.read)
        read, written = (
            source.spell(sources[number], unknown),
            target.spell(targets[number], unknown),
        )
        links = token_links(cross[:, :, start:-1])
        found[number] = unit_links(links, draft.source, read[start:], draft.text, written)
    return [found[number] for number in range(len(drafts))]


def token_links(cross: Array) -> Array:
    """From [layers, target tokens + 1, source tokens] to [target tokens, source tokens].

    The last layers look at the word to be written next. In a deep decoder, the first look at the
    word just written, and more sharply. So theirs is shifted by a step, if it then agrees better.
    """
    third = max(1, len(cross) // 3)
    views = np.stack([cross[:third].sum(axis=0), cross[-third:].sum(axis=0)]) + 1e-6
    early, late = views / views.sum(axis=2, keepdims=True)
    links: Array = late[:-1] + max(early[:-1], early[1:], key=lambda view: np.vdot(view, late[:-1]))
    return links


def unit_links(
    links: Array,
    source: str,
    source_tokens: Sequence[str],
    target: str,
    target_tokens: Sequence[str],
) -> Array:
    sharp = _shares(target, target_tokens).T @ links**2 @ _shares(source, source_tokens) + 1e-9
    evened: Array = sharp / sharp.sum(axis=1, keepdims=True)
    return evened


def _shares(text: str, tokens: Sequence[str]) -> Array:
    """How each token is shared among the units, [tokens, units].

    Characters are matched by their count, which bears stand-ins and a tokenizer's normalising.
    """

    def size(part: str) -> int:
        return len("".join(unicodedata.normalize("NFKD", part).split()))

    spans = unit_spans(text)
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
