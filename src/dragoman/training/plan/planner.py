"""Makes a run's plan from its settings, its preset, its corpora and its hardware."""

import math
from dataclasses import replace

from dragoman.data.batches import steps_per_epoch
from dragoman.data.mixture import Mixture
from dragoman.spec.config import MAX_TOKENS, ModelConfig, TrainingConfig, updated_config
from dragoman.system.errors import DragomanError
from dragoman.text.tasks import PARSING, PLAIN_TEXT_TASKS, TRANSLATION, Task
from dragoman.training.plan import tuned_recipe
from dragoman.training.plan.presets import (
    CPU_PASS_TOKENS_OF_PAPER,
    GPU_PASS_TOKENS,
    PAPER_PRESETS,
    TUNED_PRESETS,
    with_settings,
    with_shape,
)
from dragoman.training.plan.settings import Plan, Settings
from dragoman.training.plan.tuned_recipe import INNER_DROPOUTS, OPEN_ENDED_EPOCHS, Hardware

# A shorter run on a GPU would hardly win back the minutes that compiling takes.
_COMPILE_STEPS, _COMPILE_MINUTES = 20_000, 30

FILTER_SETTINGS = ("max_length", "max_ratio", "drop_copies", *tuned_recipe.CLEANING)
"""Those that `filter_config` decides."""

CUSTOM_CLASS_SETTINGS = {"norm": "post"}
"""What a tuned preset changes for a user's class, to be as `paper.Transformer` is."""


def make_plan(
    settings: Settings,
    mixture: Mixture,
    vocab_size: int,
    hardware: Hardware,
    base_model: ModelConfig | None,
    is_custom_class: bool = False,
    is_plain_text: bool = False,
) -> Plan:
    """`base_model` is the model to fine-tune, if there is one. The user's settings always win."""
    overrides = {**settings.model, "vocab_size": vocab_size}
    if overrides.get("source_vocab_size") and not base_model:
        overrides["source_vocab_size"] = vocab_size  # a learned vocabulary serves both languages
    fine_tuning = base_model is not None

    size: str = settings.preset
    if paper := PAPER_PRESETS.get(size):
        model = with_settings(with_shape(paper.model, settings.effective_shape), overrides)
        is_small_batch = (
            settings.training.get("batch_tokens", math.inf) < paper.training.batch_tokens
        )
        if is_small_batch and "init" not in overrides:  # from Xavier's, the encoder would collapse
            model = replace(model, init="small")
        warmup = max(1, settings.training.get("warmup_steps", paper.training.warmup_steps))
        peak_rate = (model.d_model * warmup) ** -0.5  # of equation 3
        recipe = replace(paper.training, adam_rate=peak_rate, pass_tokens=CPU_PASS_TOKENS_OF_PAPER)
    else:
        if base_model:
            size, model = "fine-tuned", base_model
        else:
            size = tuned_recipe.model_size(settings, mixture.target_tokens, vocab_size, hardware)
            model = with_shape(TUNED_PRESETS[size], settings.effective_shape)
            if is_custom_class:
                model = with_settings(model, CUSTOM_CLASS_SETTINGS)
        model = with_settings(model, overrides)
        may_use_r_drop = not (fine_tuning or is_plain_text)
        r_drop = tuned_recipe.r_drop_weight(settings, mixture, model, hardware, may_use_r_drop)
        tokens = tuned_recipe.budget_in_tokens(settings, mixture, model, hardware, bool(r_drop))
        if "dropout" not in overrides:
            model = replace(model, dropout=tuned_recipe.dropout(tokens / mixture.epoch_tokens))
        recipe = tuned_recipe.training_config(settings, mixture, tokens, model, fine_tuning)
        recipe = replace(recipe, r_drop=r_drop)
        is_new_translator = not (fine_tuning or is_plain_text or is_custom_class)
        if is_new_translator and mixture.target_tokens >= tuned_recipe.LARGE_CORPUS_TOKENS:
            model, recipe = tuned_recipe.for_large_corpus(settings, model, recipe, tokens, hardware)

    if tuned_recipe.uses_lora(settings, mixture, model, fine_tuning and not is_custom_class):
        model, recipe = tuned_recipe.with_lora(settings, model, recipe)
    if is_plain_text:  # label smoothing helps a search, but would spoil the perplexity
        recipe = replace(recipe, label_smoothing=0.0)
    if hardware.is_gpu:
        recipe = replace(recipe, pass_tokens=GPU_PASS_TOKENS)
    recipe = updated_config(recipe, settings.training, "[training]")

    max_steps = _max_steps(settings, steps_per_epoch(mixture, recipe.batch_tokens))
    if hardware.is_gpu and "compile" not in settings.training and not is_custom_class:
        recipe = replace(recipe, compile=_is_worth_compiling(max_steps, settings.minutes))
    return Plan(
        size,
        model,
        recipe,
        max_steps,
        max_seconds=settings.minutes * 60 if settings.minutes else None,
        stop_early=not settings.budget,
        corpora=len(mixture.corpora),
        sampling_temperature=settings.temperature,
        has_new_tokens=base_model is not None and base_model.vocab_size < vocab_size,
    )


def with_new_budget(
    plan: Plan,
    settings: Settings,
    mixture: Mixture,
    steps_done: int,
    tokens_done: int,
    seconds_done: float,
) -> Plan:
    """A begun run's plan, for another budget. Its model's size and its batches cannot change."""
    model, recipe = plan.model, plan.training
    max_steps = _max_steps(settings, steps_per_epoch(mixture, recipe.batch_tokens))
    max_seconds = settings.minutes * 60 if settings.minutes else None

    estimates = [max_steps * recipe.batch_tokens] if max_steps else []
    if max_seconds and seconds_done:
        estimates.append(round(max_seconds * tokens_done / seconds_done))
    tokens = max(1, min(estimates, default=OPEN_ENDED_EPOCHS * mixture.epoch_tokens))
    if settings.preset not in PAPER_PRESETS and "dropout" not in settings.model:
        model = replace(model, dropout=tuned_recipe.dropout(tokens / mixture.epoch_tokens))
    if settings.preset not in PAPER_PRESETS and "validate_every" not in settings.training:
        steps = math.ceil(tokens / recipe.batch_tokens)
        interval = tuned_recipe.validation_interval(settings, mixture, steps, recipe.batch_tokens)
        recipe = replace(recipe, validate_every=interval)

    return replace(
        plan,
        model=model,
        training=recipe,
        max_steps=max_steps,
        max_seconds=max_seconds,
        stop_early=not settings.budget,
        first_step=steps_done,
        first_seconds=seconds_done,
    )


def _max_steps(settings: Settings, epoch_steps: int) -> int | None:
    limits = []
    if settings.steps:
        limits.append(settings.steps)
    if settings.epochs:
        limits.append(math.ceil(settings.epochs * epoch_steps))
    if settings.preset in PAPER_PRESETS and not settings.budget:
        limits.append(PAPER_PRESETS[settings.preset].steps)
    return min(limits, default=None)


def _is_worth_compiling(steps: int | None, minutes: float | None) -> bool:
    """Whether the run is known to be long. One with no budget is not."""
    if steps is None and minutes is None:
        return False
    return (steps or math.inf) >= _COMPILE_STEPS and (minutes or math.inf) >= _COMPILE_MINUTES


def vocabulary_size(
    settings: Settings, characters: int, alphabet: int, hardware: Hardware, may_sample: bool
) -> int:
    """`characters` is the corpus's length, and `alphabet` counts the distinct ones."""
    if settings.preset in PAPER_PRESETS:
        size = PAPER_PRESETS[settings.preset].model.vocab_size
    else:
        size = tuned_recipe.vocabulary_size(settings, characters, alphabet, hardware, may_sample)
    return int(settings.model.get("vocab_size", size))


def filter_config(
    settings: Settings, base_model: ModelConfig | None, task: Task, pairs: int
) -> TrainingConfig:
    """The settings that choose and alter the pairs to train on, of which there are so many.

    They don't depend on the model's size, so the corpora can be encoded before the plan is made.
    """
    is_tuned = settings.preset not in PAPER_PRESETS and base_model is None
    is_cleaned = is_tuned and pairs >= tuned_recipe.MIN_PAIRS_TO_CLEAN
    values = {**(tuned_recipe.CLEANING if is_cleaned else {}), **settings.training}
    config = updated_config(TrainingConfig(), values, "[training]")
    if task != TRANSLATION:
        config = replace(config, drop_misaligned=False, mend_typography=False, augmentation=0.0)
    model = base_model or updated_config(
        with_shape(ModelConfig(), settings.effective_shape), settings.model, "[model]"
    )
    longest = model.max_side_tokens
    if task == PARSING and "max_length" not in settings.training:
        config = replace(config, max_length=MAX_TOKENS)  # a tree has several tokens for each word
    if task in PLAIN_TEXT_TASKS:
        longest = model.max_text_tokens
        usual = longest if model.window else MAX_TOKENS  # a line may be a paragraph, or a document
        length = settings.training.get("max_length", usual)
        config = replace(config, max_length=length, max_ratio=0, drop_copies=False)
    return replace(config, max_length=longest) if config.max_side_tokens > longest else config


def check_fine_tuning(settings: Settings, base_model: ModelConfig) -> None:
    """Refuse settings that would change the architecture of the model to fine-tune."""
    for name, value in settings.model.items():
        if name not in ("dropout", *INNER_DROPOUTS) and value != getattr(base_model, name):
            raise DragomanError(
                f"the config sets {name} to {value!r}, but the --from model has "
                f"{getattr(base_model, name)!r}. Remove it: fine-tuning can change only the "
                "dropouts."
            )
    if settings.shape not in (None, base_model.shape):
        raise DragomanError(
            f"the --from model's shape is {base_model.shape}, so leave out --shape."
        )
    if base_model.output_layer == "none":
        raise DragomanError(
            "the --from model gives only vectors, and has no output layer to learn with. Fine-tune "
            "one that fills masks, such as FacebookAI/xlm-roberta-base."
        )
    if settings.preset != "auto":
        raise DragomanError("--from takes the model's own shape, so leave out --preset.")
