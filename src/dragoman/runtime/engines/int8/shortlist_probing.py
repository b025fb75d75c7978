"""Finding a model's shortlist: the tokens that it is at all likely to write.

A shared vocabulary has many tokens of the source's language, or of others, which a translation has
only if it copies them. The model itself shows which they are, so no corpus is needed: it translates
random tokens, and their logits stay low and hardly move with the context. The logit of even a rare
word of the target language varies widely, whether or not that word is ever written.

That is not so in every model. So the list is then tried on random words, which a model translates
where it would copy mere pieces of words, and is dropped if it lacks what the model writes for them.
"""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from dragoman.runtime.search.all_log_probs import all_log_probs
from dragoman.runtime.search.interfaces import Stepper
from dragoman.spec.prompts import Ids, random_source
from dragoman.text.tokenizers.tokenizer import END, START, Tokenizer
from dragoman.text.tokenizers.tokenizer_pair import TokenizerPair

Floats = npt.NDArray[np.float32]

_SOURCES_AT_A_TIME, _SOURCE_TOKENS, _OUTPUT_TOKENS = 32, 6, 12
_RANKING_STEPS = 1000  # a standard deviation is then known to about 2%
_HELD_OUT_STEPS = 1000
_LEAST_WORD_LETTERS = 4  # a shorter token is mostly the start of a longer word

# A token is listed if its logit comes within this many standard deviations of a weak winner's.
# Both numbers were chosen on validation text, with t5-small and a Multi30k model.
_DEVIATIONS, _WEAK_WINNER_QUANTILE = 6, 0.05

_MIN_SHARE = 0.4  # of the vocabulary, in case random tokens draw little variety from a model
_MAX_SHARE = 0.8  # a longer list would save too little to be worth any risk
# Of held-out steps, whose likeliest token is not listed. A list that missed 1% cost 0.7 BLEU.
_MAX_MISS_RATE = 0.0025


class Shortlist(NamedTuple):
    tokens: list[int]  # sorted
    log_rest: float
    """The usual log-sum-exp of the other logits, less the mean of all. It varies little."""


class _Step(NamedTuple):
    """One decoding step of a batch. Both arrays are [rows, vocabulary]."""

    log_probs: Floats
    is_in_source: npt.NDArray[np.bool_]


@np.errstate(all="ignore")  # a model whose scores are not numbers is refused as it translates
def find_shortlist(stepper: Stepper, tokenizers: TokenizerPair) -> Shortlist | None:
    """None if too few tokens can safely be left out. The result is the same on every call."""
    random = Random(0)
    is_listed = _likely_tokens(_decode_nonsense(stepper, tokenizers, random, _RANKING_STEPS))
    is_listed |= [_is_always_listed(tokenizers.target, token) for token in range(len(is_listed))]
    if is_listed.mean() > _MAX_SHARE:
        return None

    is_missed, log_rests = [], []
    words = [token for token, piece in enumerate(tokenizers.source.pieces) if _is_word(piece)]
    held_out = _decode_nonsense(stepper, tokenizers, random, _HELD_OUT_STEPS, words)
    for log_probs, is_in_source in held_out:
        is_computed = is_listed | is_in_source
        is_missed.append(~np.take_along_axis(is_computed, log_probs.argmax(axis=1)[:, None], 1))
        logits = log_probs - log_probs.mean(axis=1, keepdims=True)
        log_rests.append(_log_sum_exp(np.where(is_computed, -np.inf, logits)))
    log_rest = float(np.median(np.concatenate(log_rests)))
    if np.concatenate(is_missed).mean() > _MAX_MISS_RATE or not np.isfinite(log_rest):
        return None
    return Shortlist(np.flatnonzero(is_listed).tolist(), log_rest)


def _log_sum_exp(logits: Floats) -> Floats:
    """Of each row."""
    peaks = logits.max(axis=1)
    sums: Floats = np.log(np.exp(logits - peaks[:, None]).sum(axis=1)) + peaks
    return sums


def _is_word(piece: str) -> bool:
    return piece[:1] == "▁" and piece[1:].isalpha() and len(piece) > _LEAST_WORD_LETTERS


def _is_always_listed(tokenizer: Tokenizer, token: int) -> bool:
    """Only a token that starts a word may be left out, since the model can then spell it otherwise.

    A word that has been begun must be finished, and some endings are all but certain after one
    beginning and unheard of elsewhere. Numbers may be rewritten in the target language's own way.
    """
    if tokenizer.pieces[token].startswith("<0x"):  # a single byte, of a character with no token
        return False
    text = tokenizer.utf8(token).decode(errors="replace")
    return token == END or not (text.startswith(" ") and any(map(str.isalpha, text)))


def _likely_tokens(steps: Iterator[_Step]) -> npt.NDArray[np.bool_]:
    """For each token, whether its logit might reach the top when it is not being copied."""
    counts = sums = squares = np.zeros(1)
    winners = []
    for log_probs, is_in_source in steps:
        logits = log_probs - log_probs.mean(axis=1, keepdims=True)
        winners.append(logits.max(axis=1))
        logits[is_in_source] = 0
        counts = counts + (~is_in_source).sum(axis=0)
        sums, squares = sums + logits.sum(axis=0), squares + np.square(logits).sum(axis=0)

    counts = np.maximum(counts, 1)  # a prefix's tokens are in every source
    means = sums / counts
    reach = means + _DEVIATIONS * np.sqrt(np.maximum(squares / counts - means**2, 0))
    weak_winner = np.quantile(np.concatenate(winners), _WEAK_WINNER_QUANTILE)
    is_likely: npt.NDArray[np.bool_] = reach >= min(weak_winner, np.quantile(reach, 1 - _MIN_SHARE))
    return is_likely


def _decode_nonsense(
    stepper: Stepper, tokenizers: TokenizerPair, random: Random, least_rows: int, words: Ids = ()
) -> Iterator[_Step]:
    """The steps of greedy searches from random sources, until they have had so many rows in all."""
    while least_rows > 0:
        sources = [
            random_source(tokenizers.source, _SOURCE_TOKENS, random, words)
            for _ in range(_SOURCES_AT_A_TIME)
        ]
        stepper.admit(sources)
        is_in_source = np.zeros((len(sources), len(tokenizers.target)), bool)
        for row, source in zip(is_in_source, sources, strict=True):
            row[source] = True
        tokens = np.full(len(sources), START)
        for _ in range(_OUTPUT_TOKENS):
            log_probs = all_log_probs(stepper, tokens.tolist())
            yield _Step(log_probs, is_in_source)
            least_rows -= len(tokens)
            tokens = log_probs.argmax(axis=1)
            if not len(live := np.flatnonzero(tokens != END)):
                break
            stepper.reorder(live.tolist())
            tokens, is_in_source = tokens[live], is_in_source[live]
        stepper.reorder([])
