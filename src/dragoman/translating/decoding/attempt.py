"""An attempt: one translation of a sentence, with the tokens and the evidence behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import exp

from dragoman.checks.coverage import measure_coverage
from dragoman.checks.pairs import Evidence, ModelJudgement, SentencePair
from dragoman.checks.risk.estimate import judge_model_output
from dragoman.checks.text.quotes import with_quotes_closed
from dragoman.checks.with_model.repetition import AT_LENGTH_LIMIT
from dragoman.runtime.search.interfaces import Hypothesis
from dragoman.text.segments.result import Result
from dragoman.text.segments.segment import Segment
from dragoman.text.segments.translation_doubts import Doubt
from dragoman.text.tokenizers.tokenizer import UNKNOWN
from dragoman.translating.decoding.model import TranslationModel
from dragoman.translating.decoding.typed_start import TypedStart
from dragoman.translating.masking.elision import with_elisions_closed
from dragoman.translating.masking.model_input import ModelInput
from dragoman.translating.masking.unmask import one_line, unmask


@dataclass(slots=True)
class Attempt:
    """It holds the attention of every step, so it is dropped once its result is aligned."""

    model_input: ModelInput
    hypothesis: Hypothesis
    text: str  # with a marker for each placeholder, as its source has
    evidence: Evidence
    letters: tuple[str, ...] = ()  # that were guessed for its unknown tokens
    lost_masks: tuple[str, ...] = ()  # the originals of the masks that it lacks or repeats
    lost_terms: tuple[str, ...] = ()  # the terms that it should have written in words, and lacks
    doubts: tuple[Doubt, ...] = ()  # once it has been checked
    is_completion: bool = False  # whether a person has typed its start

    @classmethod
    def searched(
        cls,
        model: TranslationModel,
        model_input: ModelInput,
        hypothesis: Hypothesis,
        start: TypedStart | None = None,
    ) -> "Attempt":
        """From what a search has found."""
        letters, is_sure = model.letter_guesser.guess(hypothesis.tokens)
        written = model.target.decode(hypothesis.tokens, letters)
        written, typed = with_quotes_closed(model_input.text, written), ""
        if start:
            written, typed = start.rest(model.target, written, letters), start.text
        written = with_elisions_closed(written, model.languages[1] if model.languages else "")
        text, masks, terms = unmask(model_input, written, typed)
        evidence = _evidence(model, model_input, hypothesis, letters)
        evidence.hit_length_limit = len(hypothesis.tokens) >= model.max_length(model_input.ids)
        evidence.unsure_letters = () if is_sure else letters
        evidence.misplaced_codes = [mask.original for mask in masks if not mask.is_term]
        evidence.missing_terms = [*terms, *(mask.original for mask in masks if mask.is_term)]
        lost_masks = tuple(mask.original for mask in masks)
        return cls(model_input, hypothesis, text, evidence, letters, lost_masks, terms)

    @classmethod
    def completed(
        cls,
        model: TranslationModel,
        model_input: ModelInput,
        hypothesis: Hypothesis,
        start: TypedStart,
    ) -> "Attempt":
        """From what a search has found after a typed start. Only the rest can be unsure."""
        attempt = cls.searched(model, model_input, hypothesis, start)
        log_probs = hypothesis.steps.log_probs[min(len(start.tokens), len(hypothesis.tokens)) :]
        attempt.evidence.confidence = exp(sum(log_probs) / len(log_probs))
        if UNKNOWN not in hypothesis.tokens[len(start.prefix) :]:
            attempt.evidence.unsure_letters = ()
        attempt.is_completion = True
        return attempt

    @classmethod
    def forced(
        cls, model: TranslationModel, model_input: ModelInput, hypothesis: Hypothesis, text: str
    ) -> "Attempt":
        """From a translation that the model was made to write."""
        return cls(model_input, hypothesis, text, _evidence(model, model_input, hypothesis))

    @classmethod
    def raw(
        cls, model: TranslationModel, model_input: ModelInput, hypothesis: Hypothesis
    ) -> "Attempt":
        """From the bare decoder, which has no masks and keeps no attention."""
        text = one_line(model.target.decode(hypothesis.tokens)) or model_input.text
        hit_limit = len(hypothesis.tokens) >= model.max_length(model_input.ids, raw=True)
        doubts = (AT_LENGTH_LIMIT,) if hit_limit else ()
        return cls(model_input, hypothesis, text, Evidence(_confidence(hypothesis)), doubts=doubts)

    @property
    def source(self) -> str:
        return self.model_input.source.text

    @property
    def pair(self) -> SentencePair:
        return SentencePair(self.source, self.text, self.evidence)

    def result(self) -> Result:
        tokens, log_prob, score, steps = self.hypothesis
        if steps:
            judgement = judge_model_output(self.pair, self.evidence)
        else:  # The bare decoder keeps no other evidence.
            judgement = ModelJudgement(model_risk=1 - self.evidence.confidence)
        return Result(
            Segment([self.source]),
            [self.text],
            confidence=self.evidence.confidence,
            doubts=self.doubts or judgement.doubts,
            log_prob=log_prob,
            score=score,
            length=len(tokens) + 1,
            model_risk=judgement.model_risk,
            unlikely_words=judgement.unlikely_words,
        )


def _evidence(
    model: TranslationModel,
    model_input: ModelInput,
    hypothesis: Hypothesis,
    letters: Sequence[str] = (),
) -> Evidence:
    match = model_input.source.match
    return Evidence(
        _confidence(hypothesis),
        measure_coverage(*model.attention_columns(model_input.ids), hypothesis.steps),
        is_chat_model=model.is_chat_model,
        is_in_capitals=model_input.in_capitals,
        labels=model_input.source.labels,
        match_score=match.score if match else 0,
        tokens=partial(_scored_tokens, model, hypothesis, letters),
        display=model_input.display,
    )


def _scored_tokens(
    model: TranslationModel, hypothesis: Hypothesis, letters: Sequence[str]
) -> list[tuple[str, float]]:
    spelt = model.target.spell(hypothesis.tokens, letters)
    return list(zip(spelt, hypothesis.steps.log_probs, strict=False))


def _confidence(hypothesis: Hypothesis) -> float:
    return exp(hypothesis.log_prob / (len(hypothesis.tokens) + 1))  # END counts too
