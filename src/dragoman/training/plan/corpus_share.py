"""How much of a large corpus a run prepares. A short run would never reach the rest."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from dragoman.data.corpus_statistics import evenly_spread
from dragoman.data.mixture import epoch_sizes
from dragoman.spec.config import ModelConfig
from dragoman.text.tokenizers.tokenizer_pair import TokenizerPair
from dragoman.training.plan import tuned_recipe
from dragoman.training.plan.corpora import SurveyedCorpus
from dragoman.training.plan.presets import PAPER_PRESETS, TUNED_PRESETS, with_settings
from dragoman.training.plan.settings import Plan, Settings
from dragoman.training.plan.tuned_recipe import Hardware

MIN_PAIRS = 100_000
"""So many are always prepared, which takes only seconds."""

_MARGIN = 1.3  # since the filters drop some pairs, and a run may be faster than was expected
_MEASURED_PAIRS = 1000  # of each corpus, for the average number of tokens in a target


def usable_tokens(
    settings: Settings,
    hardware: Hardware,
    vocab_size: int,
    base_model: ModelConfig | None,
    begun: Plan | None,
) -> float:
    """About how many target tokens the budget would train on, if the corpus had no end."""
    if settings.epochs:  # they are passes over all of it
        return math.inf
    if chosen := begun or PAPER_PRESETS.get(settings.preset):
        model = chosen.model
        batch = settings.training.get("batch_tokens", chosen.training.batch_tokens)
    else:
        size = tuned_recipe.model_size(settings, math.inf, vocab_size, hardware)
        model = base_model or replace(TUNED_PRESETS[size], vocab_size=vocab_size)
        batch = tuned_recipe.batch_for_steps(settings, model)
    model = with_settings(model, {**settings.model, "vocab_size": vocab_size})
    speed = hardware.tokens_a_second(model, math.inf)
    return tuned_recipe.tokens_within(settings, speed, batch, epoch_tokens=math.inf)


def corpus_share(
    corpora: Sequence[SurveyedCorpus], tokenizers: TokenizerPair, temperature: float, tokens: float
) -> float:
    """The share of each corpus that training on so many `tokens` needs.

    It is the same for all, so that they keep their proportions. The one that is repeated most
    decides it.
    """
    sizes = [survey.pairs for _, survey in corpora]
    if min(sizes) <= MIN_PAIRS:
        return 1.0
    taken = epoch_sizes(sizes, temperature)
    epoch_tokens = 0.0
    for (_, survey), pairs in zip(corpora, taken, strict=True):
        sample = evenly_spread(survey.sample, _MEASURED_PAIRS)
        epoch_tokens += pairs * fmean(1 + len(tokenizers.target.encode(t)) for _, t in sample)
    most_repeats = max(pairs / size for pairs, size in zip(taken, sizes, strict=True))
    return min(1.0, max(MIN_PAIRS / min(sizes), _MARGIN * most_repeats * tokens / epoch_tokens))
