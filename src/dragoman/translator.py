"""Text in, text out."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import chain, compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from dragoman.bundle import Bundle
from dragoman.config import is_number
from dragoman.engines import Engine, EngineName, open_engine
from dragoman.errors import DragomanError, counted, warn, warn_of
from dragoman.files import StrPath
from dragoman.parsing.search import Parser
from dragoman.search import (
    ALPHA,
    EXTRA_LENGTH,
    FREE,
    UNCONSTRAINED,
    Choice,
    Constraint,
    Hypothesis,
    Request,
    Search,
)
from dragoman.text.sentences import cut_to_fit, split_sentences
from dragoman.text.tokenizer import UNKNOWN, Tokenizer
from dragoman.text.tree_tokenizer import TreeTokenizer
from dragoman.text.trees import joined, read_tree
from dragoman.translation import Alignment, Sentence, Translation, best_combinations

if TYPE_CHECKING:  # these import PyTorch or NumPy
    from dragoman.attention.observer import Observer
    from dragoman.attention.weights import Attention
    from dragoman.engines.pytorch import TorchEngine

MAX_BEAM = 256
MAX_ATTENTION_TOKENS = 256

MARGIN = 1.5
"""A hypothesis this far below the best, in log-probability, is not worth pursuing."""

_MIN_PIECE = 32  # tokens
_LINE_BREAKS_AND_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class Translator:
    """A trained model, ready to translate. Make one with `load`. Threads can share it.

    >>> Translator.load("en-de").translate(["A dog runs."])
    ['Ein Hund rennt.']
    """

    def __init__(
        self, bundle: Bundle, engine: Engine, exact: "Callable[[], TorchEngine]", is_chosen: bool
    ):
        self._engine, self._exact = engine, exact
        self._scorer = (lambda: engine) if is_chosen else exact
        self._model, self._tokenizers = bundle.model, bundle.tokenizers
        self._source, self._target = bundle.tokenizers
        self._languages = bundle.languages
        self._longest_sentence = min(max(bundle.longest_source, _MIN_PIECE), bundle.model.longest)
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
        exact: Any = partial(open_engine, "torch", Path(folder).absolute(), outline, "cpu", threads)
        exact = cache(exact) if chosen.name == "native" else lambda: chosen
        return cls(outline, chosen, exact, is_chosen=engine != "auto")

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
        align: bool = False,
    ) -> list[list[Translation]]:
        """Up to `n` translations of each text, best first. The beam widens to `n` if need be.

        With `align`, each has its word alignment, for which PyTorch runs the model again.
        """
        if isinstance(self._target, TreeTokenizer):
            raise DragomanError("this model is a parser, and cannot translate. Use `parse`.")
        _check_search(beam, alpha, n)
        parted = self._split(_checked(texts), raw)
        sentences = [[part.strip() for part in parts if part.strip()] for parts in parted]
        found = self._search(list(dict.fromkeys(chain(*sentences))), max(beam, n), n, alpha, raw)
        every = [(sentence, one) for sentence, best in found.items() for one in best]
        alignments: Iterable[Alignment | None] = [None] * len(every)
        if align and every:
            pairs = [(sentence, text, one.tokens) for sentence, (text, one) in every]
            alignments = self._observer().align(pairs)
        choices: dict[str, list[Translation]] = {sentence: [] for sentence in found}
        for (sentence, (text, one)), alignment in zip(every, alignments, strict=True):
            own = Sentence(sentence, text, math.exp(one.log_prob / (len(one.tokens) + 1)))
            choices[sentence].append(Translation(text, one.score, one.log_prob, (own,), alignment))
        return [
            best_combinations(parts, [choices[sentence] for sentence in own], n, align)
            for parts, own in zip(parted, sentences, strict=True)
        ]

    def attention(self, sentence: str, target: str | None = None) -> "Attention":
        """What the model attends to as it writes its own translation, or else `target`.

        The text is taken whole, as one sentence. Each side may have up to 256 tokens.
        """
        limit = min(MAX_ATTENTION_TOKENS, self._model.longest)

        def check(side: str, text: str, ids: Sequence[int]) -> None:
            if not text or len(ids) > limit:
                state = f"has {len(ids):,} tokens" if text else "is blank"
                raise DragomanError(f"the {side} {state}. Give one of 1 to {limit} tokens.")

        sentence, given = (text.strip() for text in _checked([sentence, target or ""]))
        check("sentence", sentence, self._source.encode(sentence))
        ids: Sequence[int]
        if isinstance(self._target, TreeTokenizer):
            given = self.parse([sentence])[0] if target is None else given
            sentence = " ".join(read_tree(given).words) or sentence
            ids = self._target.encode(given)
        elif target is None:
            given, best = self._search([sentence], 4, 1, ALPHA, raw=False)[sentence][0]
            ids = best.tokens
        else:
            ids = self._target.encode(given)
        check("target", given, ids)
        return self._observer().attention(sentence, given, ids)

    def parse(
        self, texts: Iterable[str], *, tokenised: bool = False, beam: int = 4, alpha: float = 0.3
    ) -> list[str]:
        """A bracketed tree over exactly the words of each text, if the model was trained on trees.

        A blank text gives an empty string. Several sentences stand side by side under one ROOT.

        Args:
            texts: Lines or sentences.
            tokenised: Each text is one sentence, and its words have spaces between them.
            beam: How many hypotheses the search keeps. The paper's parser keeps 21.
            alpha: The length penalty's exponent.
        """
        if not isinstance(self._target, TreeTokenizer):
            raise DragomanError("this model is no parser. Train one on trees (.ptb or .mrg).")
        _check_search(beam, alpha)
        parser = Parser(self._model, self._source, self._target)
        language = self._languages[0] if self._languages else None
        split = [parser.sentences(text, tokenised, language) for text in _checked(texts)]
        trees = iter(parser.parse(self._engine, [*chain(*split)], beam, alpha))
        return [str(joined(next(trees) for _ in own)) if own else "" for own in split]

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[float]:
        """The natural logarithm of each target's probability given its source.

        Each text is taken whole, as one sentence. A pair with a side of over 1,024 tokens, or
        past the model's learned positions, gets NaN, with a `DragomanWarning`.
        """
        sides = ((self._source, sources), (self._target, targets))
        ids = [[side.encode(text.strip()) for text in _checked(texts)] for side, texts in sides]
        if len(ids[0]) != len(ids[1]):
            raise DragomanError(
                f"got {counted(len(ids[0]), 'source')} but {counted(len(ids[1]), 'target')}. "
                "Give one target for each source."
            )
        limit = self._model.longest
        fits = [max(map(len, pair)) <= limit for pair in zip(*ids, strict=True)]
        if skipped := fits.count(False):
            warn(f"scored as nan: {counted(skipped, 'pair')} longer than {limit:,} tokens.")
        scores = iter(self._scorer().force(*(list(compress(side, fits)) for side in ids)))
        return [next(scores) if fit else math.nan for fit in fits]

    def _split(self, texts: list[str], raw: bool) -> list[list[str]]:
        """Each text as the parts that the model gets one at a time. Together they are the text."""
        limit = self._model.longest if raw else self._longest_sentence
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
        warn_of(too_long, f"translated in pieces, being longer than the model's {limit:,} tokens")
        return parted

    def _count_tokens(self, text: str) -> int:
        return len(self._source.encode(text.strip()))

    def _search(
        self, sentences: list[str], beam: int, n: int, alpha: float, raw: bool
    ) -> dict[str, list[tuple[str, Hypothesis]]]:
        requests = []
        for source in map(self._source.encode, sentences):
            extra = EXTRA_LENGTH if raw else max(EXTRA_LENGTH, len(source))
            longest = min(len(source) + extra, self._model.longest_output)
            requests.append(Request(source, longest, self._not_blank))
        search = Search(requests, beam, n, alpha, MARGIN if n == 1 and not raw else math.inf)
        self._engine.run(search)
        if not all(results := search.results()):
            raise DragomanError("the model's scores are not numbers. Train it again.")
        endless = [
            len(best[0].tokens) == request.max_length
            for best, request in zip(results, requests, strict=True)
        ]
        warn_of(
            list(compress(sentences, endless)),
            "stopped at the length limit, so the translation repeats itself or is incomplete",
        )
        found, incomplete = {}, []
        for sentence, request, best in zip(sentences, requests, results, strict=True):
            # Where an imported model writes its unknown token, it means what it could not read.
            unknown = self._source.unknown(sentence) if UNKNOWN in request.source else []
            # Bytes that are each no blank can still spell one, such as a no-break space.
            texts = [self._text(h.tokens, [] if raw else unknown) or sentence for h in best]
            found[sentence] = list(zip(texts, best, strict=True))
            if not raw and best[0].tokens.count(UNKNOWN) != len(unknown):
                incomplete.append(sentence)
        warn_of(incomplete, "the translation may lack characters that the model cannot spell")
        return found

    def _observer(self) -> "Observer":
        from dragoman.attention.observer import Observer

        return Observer(self._exact(), self._tokenizers)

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


def _check_search(beam: int, alpha: float, n: int = 1) -> None:
    for name, value in (("beam", beam), ("nbest", n)):
        if not (is_number(value, whole=True) and 1 <= value <= MAX_BEAM):
            raise DragomanError(f"{name} is {value!r}, but must be from 1 to {MAX_BEAM}.")
    if not (is_number(alpha, whole=False) and 0 <= alpha <= 10):
        raise DragomanError(f"alpha is {alpha!r}, but must be from 0 to 10.")
