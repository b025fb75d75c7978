"""Text in, text out."""

import heapq
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, compress
from pathlib import Path
from typing import overload

from dragoman.bundle import Bundle
from dragoman.config import MAX_TOKENS, is_number
from dragoman.engines import Engine, EngineName, open_engine
from dragoman.errors import DragomanError, counted, warn
from dragoman.files import StrPath
from dragoman.search import (
    ALPHA,
    EXTRA_LENGTH,
    FREE,
    UNCONSTRAINED,
    Choice,
    Constraint,
    Request,
    Search,
)
from dragoman.text.sentences import cut_to_fit, join_translations, split_sentences
from dragoman.text.tokenizer import UNKNOWN, Tokenizer

MAX_BEAM = 256

MARGIN = 1.5
"""A hypothesis this far below the best, in log-probability, is not worth pursuing."""

_MIN_PIECE_TOKENS = 32
_LINE_BREAKS_AND_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True)
class Translation:
    """One of the best translations of a text. For several sentences, both numbers are sums."""

    text: str
    score: float
    """What the search ranks by: `log_prob` over the length penalty."""
    log_prob: float
    """The natural logarithm of the translation's probability."""


class Translator:
    """A trained model, ready to translate. Make one with `load`. Threads can share it.

    >>> Translator.load("en-de").translate(["A dog runs."])
    ['Ein Hund rennt.']
    """

    def __init__(self, bundle: Bundle, engine: Engine, scorer: Callable[[], Engine]):
        self._engine, self._scorer = engine, scorer
        self._source, self._target = bundle.tokenizers
        self._languages = bundle.languages
        self._longest_sentence = max(bundle.longest_source, _MIN_PIECE_TOKENS)
        self._not_blank = _NotBlank(self._target, started=False)

    @classmethod
    def load(
        cls,
        folder: StrPath,
        *,
        device: str = "auto",
        threads: int | None = None,
        engine: EngineName = "auto",
    ) -> "Translator":
        """Open a model folder.

        Args:
            folder: What `train` or `dragoman import` wrote.
            device: "cpu", "cuda", "cuda:N", or "auto" for a GPU if there is one.
            threads: How many CPU threads a call uses. For PyTorch, it holds in the whole process.
            engine: "native" (int8, on a CPU), "torch" (float32), or "auto". That translates with
                the native engine on a CPU, and always scores with PyTorch, which is exact.

        Raises:
            DragomanError: The folder is not a model, is damaged, or is from a later release.
        """
        outline = Bundle.outline(Path(folder))
        chosen = open_engine(engine, Path(folder), outline, device, threads)
        if engine == "auto" and chosen.name == "native":
            exact = partial(open_engine, "torch", Path(folder).absolute(), outline, "cpu", threads)
            return cls(outline, chosen, cache(exact))
        return cls(outline, chosen, lambda: chosen)

    @property
    def engine(self) -> str:
        """What translates: "native" or "torch"."""
        return self._engine.name

    @property
    def languages(self) -> tuple[str, str] | None:
        """The source and target language, if training knew them."""
        return self._languages

    @overload
    def translate(  # type: ignore[overload-overlap]
        self, texts: str, *, beam: int = 4, alpha: float = ALPHA, raw: bool = False
    ) -> str: ...

    @overload
    def translate(
        self, texts: Iterable[str], *, beam: int = 4, alpha: float = ALPHA, raw: bool = False
    ) -> list[str]: ...

    def translate(
        self, texts: str | Iterable[str], *, beam: int = 4, alpha: float = ALPHA, raw: bool = False
    ) -> str | list[str]:
        """One translation for each text, or a string for a string.

        A blank text comes back as it is. Any other gives a translation that is not blank and
        has as many lines. A sentence too long for the model is translated in pieces, with a
        `DragomanWarning`.

        Args:
            texts: Lines, paragraphs or sentences.
            beam: How many hypotheses the search keeps. 1 is greedy.
            alpha: The length penalty's exponent. A larger one favours longer output.
            raw: Use the paper's decoder alone: split no line into sentences, drop no hypothesis
                early, and copy no character that an imported model cannot spell.
        """
        if isinstance(texts, str):
            return self.translate([texts], beam=beam, alpha=alpha, raw=raw)[0]
        return [best.text for (best,) in self.nbest(texts, 1, beam=beam, alpha=alpha, raw=raw)]

    def nbest(
        self,
        texts: Iterable[str],
        n: int,
        *,
        beam: int = 4,
        alpha: float = ALPHA,
        raw: bool = False,
    ) -> list[list[Translation]]:
        """Up to `n` translations of each text, best first. The beam widens to `n` if need be."""
        for name, value in (("beam", beam), ("nbest", n)):
            if not (is_number(value, whole=True) and 1 <= value <= MAX_BEAM):
                raise DragomanError(f"{name} is {value!r}, but must be from 1 to {MAX_BEAM}.")
        if not (is_number(alpha, whole=False) and 0 <= alpha <= 10):
            raise DragomanError(f"alpha is {alpha!r}, but must be from 0 to 10.")
        parted = self._split(_checked(texts), raw)
        sentences = [[part.strip() for part in parts if part.strip()] for parts in parted]
        found = self._search(list(dict.fromkeys(chain(*sentences))), max(beam, n), n, alpha, raw)
        return [
            _best_combinations(parts, [found[sentence] for sentence in own], n)
            for parts, own in zip(parted, sentences, strict=True)
        ]

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[float]:
        """The natural logarithm of each target's probability given its source.

        Each text is taken whole, as one sentence. A pair with a side of over 1,024 tokens gets
        NaN, with a `DragomanWarning`.
        """
        sides = ((self._source, sources), (self._target, targets))
        ids = [[side.encode(text.strip()) for text in _checked(texts)] for side, texts in sides]
        if len(ids[0]) != len(ids[1]):
            raise DragomanError(
                f"got {counted(len(ids[0]), 'source')} but {counted(len(ids[1]), 'target')}. "
                "Give one target for each source."
            )
        fits = [max(map(len, pair)) <= MAX_TOKENS for pair in zip(*ids, strict=True)]
        if skipped := fits.count(False):
            warn(f"scored as nan: {counted(skipped, 'pair')} longer than {MAX_TOKENS:,} tokens.")
        scores = iter(self._scorer().force(*(list(compress(side, fits)) for side in ids)))
        return [next(scores) if fit else math.nan for fit in fits]

    def _split(self, texts: list[str], raw: bool) -> list[list[str]]:
        """Each text as the parts that the model gets one at a time. Together they are the text."""
        limit = MAX_TOKENS if raw else self._longest_sentence
        language = self._languages[0] if self._languages else None
        parted: list[list[str]] = []
        too_long = []
        for text in texts:
            parted.append([])
            for line in re.split("(\n)", text):
                for sentence in [line] if raw else split_sentences(line, language):
                    pieces = list(cut_to_fit(sentence, self._count_tokens, limit))
                    parted[-1] += pieces
                    if len(pieces) > 1:
                        too_long.append(sentence)
        _warn_of(too_long, f"translated in pieces, being longer than the model's {limit:,} tokens")
        return parted

    def _count_tokens(self, text: str) -> int:
        return len(self._source.encode(text.strip()))

    def _search(
        self, sentences: list[str], beam: int, n: int, alpha: float, raw: bool
    ) -> dict[str, list[Translation]]:
        requests = []
        for source in map(self._source.encode, sentences):
            extra = EXTRA_LENGTH if raw else max(EXTRA_LENGTH, len(source))
            requests.append(Request(source, len(source) + extra, self._not_blank))
        search = Search(requests, beam, n, alpha, MARGIN if n == 1 and not raw else math.inf)
        self._engine.run(search)
        if not all(results := search.results()):
            raise DragomanError("the model's scores are not numbers. Train it again.")
        endless = [
            len(best[0].tokens) == request.max_length
            for best, request in zip(results, requests, strict=True)
        ]
        _warn_of(
            list(compress(sentences, endless)),
            "stopped at the length limit, so the translation repeats itself or is incomplete",
        )
        found, incomplete = {}, []
        for sentence, request, best in zip(sentences, requests, results, strict=True):
            # Where an imported model writes its unknown token, it means what it could not read.
            unknown = self._source.unknown(sentence) if UNKNOWN in request.source else []
            # Bytes that are each no blank can still spell one, such as a no-break space.
            texts = [self._text(h.tokens, [] if raw else unknown) or sentence for h in best]
            found[sentence] = [
                Translation(text, h.score, h.log_prob) for text, h in zip(texts, best, strict=True)
            ]
            if not raw and best[0].tokens.count(UNKNOWN) != len(unknown):
                incomplete.append(sentence)
        _warn_of(incomplete, "the translation may lack characters that the model cannot spell")
        return found

    def _text(self, tokens: Sequence[int], unknown: Sequence[str]) -> str:
        return _LINE_BREAKS_AND_CONTROLS.sub(" ", self._target.decode(tokens, unknown)).strip()


class _NotBlank(Constraint):
    """Owes one visible token. It may follow the space that starts a sentence, but no more."""

    def __init__(self, tokenizer: Tokenizer, started: bool):
        self.tokenizer = tokenizer
        self.started = started

    def choice(self) -> Choice:
        return Choice(banned=self.tokenizer.blanks) if self.started else FREE

    def owed(self) -> int:
        return 1

    def advance(self, token: int) -> Constraint:
        is_blank = self.tokenizer.is_blank(token)
        return _NotBlank(self.tokenizer, started=True) if is_blank else UNCONSTRAINED


def _best_combinations(
    parts: list[str], alternatives: list[list[Translation]], n: int
) -> list[Translation]:
    """The `n` best ways to choose one alternative for each sentence of a text."""
    totals = [0.0]
    rounds = []  # for each sentence and surviving path: the path it extends, and with what
    for choices in alternatives:
        longer = [(t + one.score, path, one) for path, t in enumerate(totals) for one in choices]
        rounds.append(heapq.nlargest(n, longer, key=lambda entry: entry[0]))
        totals = [total for total, _, _ in rounds[-1]]
    combinations = []
    for path, total in enumerate(totals):
        chosen = []
        for survivors in reversed(rounds):
            _, path, one = survivors[path]
            chosen.append(one)
        text = join_translations(parts, [one.text for one in reversed(chosen)])
        combinations.append(Translation(text, total, sum((one.log_prob for one in chosen), 0.0)))
    return combinations


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("expected a list of strings, not one string")
    texts = list(texts)
    for number, text in enumerate(texts, start=1):
        if not isinstance(text, str):
            raise TypeError(f"text {number} is a {type(text).__name__}, not a string")
        if _SURROGATE.search(text):
            raise DragomanError(f"text {number:,} holds a lone surrogate. Decode it strictly.")
    return texts


def _warn_of(sentences: list[str], what: str) -> None:
    if sentences:
        first = sentences[0].strip()
        opening = first if len(first) <= 40 else f"{first[:40]}…"
        others = f" and {len(sentences) - 1:,} more" if len(sentences) > 1 else ""
        warn(f"{opening!r}{others}: {what}.")
