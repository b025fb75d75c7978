"""Makes what the loop starts from: the plan for this device, the validation sets and the model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import torch

from dragoman.convert.frozen_weights import fixed_weights
from dragoman.data.mixture import Mixture
from dragoman.model import devices
from dragoman.model.custom_model import is_paper_class
from dragoman.spec.architecture import Spec
from dragoman.spec.bundle import Bundle
from dragoman.spec.config import MAX_PARAMETERS, ModelConfig, TrainingConfig
from dragoman.spec.lexical_shortlist import LexicalShortlist
from dragoman.spec.weights import Arrays
from dragoman.system.errors import DragomanError, count_of
from dragoman.text.tasks import PLAIN_TEXT_TASKS, Task
from dragoman.text.tokenizers.tokenizer_pair import TokenizerPair
from dragoman.training.context import RunContext
from dragoman.training.distributed.ranks import Ranks
from dragoman.training.loop.validation import Validation, ValidationSet, pair_name
from dragoman.training.plan import planner
from dragoman.training.plan.corpora import SurveyedCorpus
from dragoman.training.plan.corpus_share import corpus_share, usable_tokens
from dragoman.training.plan.language_prefixes import prefixes_for_corpora
from dragoman.training.plan.settings import Plan
from dragoman.training.plan.tuned_recipe import Hardware
from dragoman.training.progress.terminal import format_duration

_MIN_MINUTES = 0.01  # a budget that is spent already still gets its one step


def measure_hardware(context: RunContext, precision: str, ranks: Ranks) -> Hardware:
    dtype = _matmul_dtype(context, precision, ranks)
    rate = ranks.count * devices.matrix_rate(ranks.device, dtype)
    return Hardware(ranks.device.type == "cuda", rate)


def _matmul_dtype(context: RunContext, precision: str, ranks: Ranks) -> torch.dtype:
    width = context.base_config.d_model if context.base_config else 0
    return devices.matmul_dtype(ranks.device, precision, width)


def share_to_prepare(
    context: RunContext,
    corpora: Sequence[SurveyedCorpus],
    tokenizers: TokenizerPair,
    hardware: Hardware,
    begun: Plan | None,
) -> float:
    """Of each corpus. A run that is given a larger budget may get a larger share."""
    settings, vocab_size = context.settings, len(tokenizers.target)
    tokens = usable_tokens(settings, hardware, vocab_size, context.base_config, begun)
    share = corpus_share(corpora, tokenizers, settings.temperature, tokens)
    return max(share, begun.corpus_share) if begun else share


def new_plan(
    context: RunContext,
    task: Task,
    tokenizers: TokenizerPair,
    mixture: Mixture,
    filters: TrainingConfig,
    ranks: Ranks,
    hardware: Hardware,
    seconds_spent: float,
) -> Plan:
    """Plan for the device. `seconds_spent` went on making synthetic pairs."""
    settings, base_config, device = context.settings, context.base_config, ranks.device
    dtype = _matmul_dtype(context, filters.precision, ranks)
    is_custom_class = context.model_class is not None

    # The recipe is tuned for the time that is left, though the budget counts from the call's start.
    minutes = settings.minutes
    if minutes and seconds_spent:
        settings = replace(settings, minutes=max(_MIN_MINUTES, minutes - seconds_spent / 60))
    vocab_size, is_plain_text = len(tokenizers.target), task in PLAIN_TEXT_TASKS
    plan = planner.make_plan(
        settings, mixture, vocab_size, hardware, base_config, is_custom_class, is_plain_text
    )
    if minutes:
        plan = replace(plan, max_seconds=60 * minutes, first_seconds=seconds_spent)

    if (size := Spec(plan.model).parameters) > MAX_PARAMETERS:
        raise DragomanError(
            f"the model would have {size:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
            "Lower d_model, d_ff or the layers in the config."
        )
    recipe = replace(
        plan.training, **{name: getattr(filters, name) for name in planner.FILTER_SETTINGS}
    )
    is_t5 = base_config is not None and base_config.positions == "relative"
    if is_t5 and dtype == torch.float16 and recipe.precision == "auto":  # T5 overflows float16
        recipe = replace(recipe, precision="float32")
    if (
        is_custom_class and not dtype.is_floating_point
    ):  # the integer kernels serve only the built-in layers
        may_round = recipe.precision == "auto" and devices.has_bfloat16(device)
        recipe = replace(recipe, precision="bfloat16" if may_round else "float32")
    base_model = context.base_model
    fixed = fixed_weights(base_model) if base_model and not plan.has_new_tokens else []
    return replace(
        plan,
        training=recipe,
        mask=tokenizers.source.mask,
        fixed_weights=[] if is_custom_class else fixed,
    )


def with_new_budget(context: RunContext, plan: Plan, mixture: Mixture) -> Plan:
    """The plan of a run that is told to train on. If the run had finished, this reopens it."""
    folder = context.folder
    state = folder.load_state()
    plan = planner.with_new_budget(
        plan, context.settings, mixture, state.step, state.tokens, state.seconds
    )
    is_spent = (plan.max_steps or math.inf) <= state.step
    if is_spent or (plan.max_seconds or math.inf) <= state.seconds:
        raise DragomanError(
            f"{folder.path} has had {count_of(state.step, 'step')} in "
            f"{format_duration(state.seconds)} already. Give a larger budget, which counts from "
            "the run's start, or a new --out."
        )
    if folder.finished:
        folder.reopen(state)
    return plan


def make_validation(
    corpora: Sequence[SurveyedCorpus], tokenizers: Sequence[TokenizerPair], plan: Plan
) -> Validation:
    task = corpora[0].corpus.task
    sets = {
        pair_name(corpus.languages): ValidationSet(survey.valid, tokenizers[n], plan.training, task)
        for n, (corpus, survey) in enumerate(corpora)
        if survey.valid
    }
    return Validation(sets, plan.training)


def initial_bundle(
    context: RunContext,
    corpora: Sequence[SurveyedCorpus],
    tokenizers: TokenizerPair,
    mixture: Mixture,
    plan: Plan,
) -> Bundle:
    """The model's folder as it stands before the first step. It has weights only in fine-tuning."""
    base, corpus = context.base_model, corpora[0].corpus
    is_ordinary = context.model_class is None or is_paper_class(context.model_class)
    return Bundle(
        plan.model,
        tokenizers,
        corpus.languages,
        longest_source=max(int(mixture.lengths[:, 0].max()), base.longest_source if base else 1),
        weights=_with_new_tokens(base, plan.model, context.settings.seed) if base else {},
        notes=_inherited_notes(base.notes) if base else {},
        prefixes=prefixes_for_corpora(corpora, base),
        class_name=None if is_ordinary else context.class_name,
        text_task=corpus.text_task,
        alpha=base.alpha if base else None,
        lexical_shortlist=_widened_shortlist(base, mixture) if base else None,
    )


def _widened_shortlist(base_model: Bundle, mixture: Mixture) -> LexicalShortlist | None:
    """Any sentence may need a word that fine-tuning teaches, so all the targets' tokens join."""
    shortlist = base_model.lexical_shortlist
    learned = (corpus.target_tokens_in_use().tolist() for corpus in mixture.corpora)
    return shortlist and shortlist.with_common(chain.from_iterable(learned))


def _inherited_notes(notes: Mapping[str, Any]) -> dict[str, Any]:
    """A fine-tuned model keeps the name and the licence of the import that it stems from."""
    renamed = {"imported": "base_model", "base_model": "base_model", "licence": "licence"}
    return {renamed[name]: value for name, value in notes.items() if name in renamed}


def _with_new_tokens(base_model: Bundle, config: ModelConfig, seed: int) -> Arrays:
    """The base model's weights, with a row for each token that it lacks, such as a parser's labels.

    New rows are drawn about the mean of the old ones, with half their spread.
    """
    rng, weights = np.random.default_rng(seed), dict(base_model.weights)
    old_shapes = Spec(base_model.model).tensors
    for name, shape in Spec(config).tensors.items():
        if name in weights and (count := shape[0] - old_shapes[name][0]):
            table = weights[name]
            rows = rng.normal(table.mean(axis=0), table.std(axis=0) / 2, (count, *shape[1:]))
            weights[name] = np.concatenate([table, rows.astype(table.dtype)])
    return weights
