"""The tuned recipe: the size, dropout, batch and learning rates that suit a corpus and a budget.

It is for every preset but the paper's `base` and `big`, and for fine-tuning.
docs/reference/settings.md lists these rules, and the runs that their numbers come from.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from dragoman.data.batches import steps_per_epoch
from dragoman.data.mixture import Mixture
from dragoman.spec.architecture import Spec
from dragoman.spec.config import ModelConfig, TrainingConfig
from dragoman.system.errors import DragomanError
from dragoman.training.plan.presets import CPU_PASS_TOKENS, TUNED_PRESETS
from dragoman.training.plan.settings import Settings

# For `auto`: the target tokens that a size needs in the corpus, and needs the budget to train on.
_MIN_CORPUS_TOKENS = {"base-sized": 30_000_000, "medium": 10_000_000, "small": 100_000}
_MIN_TRAINED_TOKENS = {"base-sized": 300_000_000, "medium": 60_000_000, "small": 2_000_000}

OPEN_ENDED_EPOCHS = 20
"""What a run with no budget is tuned for."""

_OPERATIONS = 6  # for each weight and token: two in the forward pass, and four in the backward
_CPU_EFFICIENCY, _GPU_EFFICIENCY = 0.5, 0.1  # the share of its matrix rate that training reaches

# The vocabulary.
_TOKENS_PER_ROOT_CHARACTER = 3  # times the square root of the corpus's characters
_VOCABULARY_MULTIPLE = 500
_MAX_CPU_VOCABULARY, _MAX_GPU_VOCABULARY = 8000, 32_000  # on a CPU the logits are the main cost
# With a sampled softmax they are not, and a run of so many target tokens gains from more words.
_MAX_SAMPLED_VOCABULARY, _MIN_TOKENS_FOR_SAMPLED_VOCABULARY = 16_000, 6_000_000
_CHARACTERS_PER_TARGET_TOKEN = 10  # of both sides together, as in English and French
_GPU_VOCABULARY_MULTIPLE = 8  # a GPU's fastest products need rows of whole 16 bytes
_SMALL_ALPHABET = 100  # characters, for which any vocabulary has room

# Cleaning and augmenting. A smaller corpus shows too little of its habits, and needs all its pairs.
MIN_PAIRS_TO_CLEAN = 10_000
CLEANING = {"drop_misaligned": True, "mend_typography": True, "augmentation": 0.25}

# A run on a large corpus is limited by time, where that on a small one is limited by its pairs.
LARGE_CORPUS_TOKENS = 2_000_000

# Such a corpus has many rare tokens. Adam moves their embeddings as far as any others, mostly at
# random, so it gets a lower rate, and the embeddings decay.
_LARGE_CORPUS_ADAM_SHARE = 0.4  # of the usual rate
_EMBEDDING_DECAY_OVER_RUN = 3.5  # the decay times the peak rate and the steps
_MAX_EMBEDDING_DECAY = 1.0

# On a CPU, it is also trained with cheaper steps.
_CHEAPER_STEPS: dict[str, Any] = {"sampled_tokens": 512, "precision": "int8"}
_CHEAPER_STEPS_SPEEDUP = 2  # of the speed that is expected without them

# Dropout.
_EPOCHS_WITHOUT_DROPOUT = 2  # in so few, the model doesn't yet learn the text by heart
_DROPOUT_PER_DOUBLING, _MAX_DROPOUT = 0.065, 0.3
INNER_DROPOUTS = ("attention_dropout", "ff_dropout")

# R-Drop doubles the work of an epoch. From so many epochs on, that costs no BLEU at equal work,
# and the validation loss is lower.
_R_DROP_EPOCHS, _R_DROP_WEIGHT = 12, 1.0

# Batches, in target tokens.
_MIN_BATCH, _TYPICAL_BATCH, _MAX_BATCH, _BATCH_MULTIPLE = 300, 1500, 25_000, 100
_MIN_STEPS_PER_EPOCH = 20
# Muon's work on a weight grows with the width, so a wide model needs more tokens to repay it.
_BATCH_PER_EXTRA_WIDTH = 4  # for each unit of d_model above that of `small`

# The learning rates hold up to these widths, and fall beyond them.
_ADAM_RATE, _ADAM_WIDTH = 0.005, 256
_MUON_RATE, _MUON_WIDTH, _MUON_WIDTH_EXPONENT = 0.018, 128, 0.25
_WEIGHT_DECAY = 0.07
_FINE_TUNING_SHARE = 0.3  # of the rates

# LoRA.
LORA_MIN_PARAMETERS = 20_000_000  # a smaller model is quick to train whole
_LORA_MAX_TARGET_TOKENS = 500_000  # a larger corpus has more to teach than a low rank holds
_LORA_RANK = 32
_LORA_RATE_FACTOR = 2  # times that of full fine-tuning. For T5, 1.2 and 8 learned less

# The warm-up is one step in so many, up to a limit. Post-norm diverges without a long one.
_WARM_UP = {"pre": (20, 30), "post": (4, 500)}

# Validation.
_STEPS_PER_VALIDATION, _MIN_VALIDATIONS, _MAX_VALIDATIONS = 150, 2, 10  # within a budget
_MIN_INTERVAL, _MAX_INTERVAL = 50, 2000  # in steps; the minimum is for runs with no budget
_TRAINED_PER_VALID_TOKEN = 50  # so that validation takes a small part of the time
_MIN_PAIR_TOKENS = 20  # decoding a short pair costs no less than this
_MIN_VALID_PAIRS, _MAX_VALID_PAIRS = 100, 1500
_PATIENCE = 3


class Hardware(NamedTuple):
    """The measured speed of all of a run's devices together."""

    is_gpu: bool
    matrix_rate: float  # operations a second

    def tokens_a_second(self, model: ModelConfig, corpus_tokens: float) -> float:
        efficiency = _GPU_EFFICIENCY if self.is_gpu else _CPU_EFFICIENCY
        if not self.is_gpu and corpus_tokens >= LARGE_CORPUS_TOKENS:
            efficiency *= _CHEAPER_STEPS_SPEEDUP
            # With a sampled softmax, a larger vocabulary takes no longer.
            model = replace(model, vocab_size=min(model.vocab_size, _MAX_CPU_VOCABULARY))
        return self.matrix_rate * efficiency / (_OPERATIONS * Spec(model).parameters)


def vocabulary_size(
    settings: Settings, characters: int, alphabet: int, hardware: Hardware, may_sample: bool
) -> int:
    """A token must be seen often to be learned, so a small corpus or budget gets few of them.

    `may_sample` is whether the model is of a kind that can be trained with a sampled softmax.
    """
    limit = _MAX_CPU_VOCABULARY
    if hardware.is_gpu and settings.preset != "tiny":
        limit = _MAX_GPU_VOCABULARY
    elif may_sample and settings.preset in ("auto", "small"):
        tokens = _tokens_seen(settings, characters / _CHARACTERS_PER_TARGET_TOKEN, hardware)
        if tokens >= _MIN_TOKENS_FOR_SAMPLED_VOCABULARY:
            limit = _MAX_SAMPLED_VOCABULARY
    size = _nearest(_TOKENS_PER_ROOT_CHARACTER * math.sqrt(characters), _VOCABULARY_MULTIPLE)
    size = _clamp(size, _VOCABULARY_MULTIPLE, limit)
    # A large alphabet, such as Chinese, would otherwise leave no room for words.
    size += _SMALL_ALPHABET * max(0, alphabet // _SMALL_ALPHABET - 1)
    return _nearest(size, _GPU_VOCABULARY_MULTIPLE) if hardware.is_gpu else size


def _tokens_seen(settings: Settings, corpus_tokens: float, hardware: Hardware) -> float:
    """How many of the corpus's target tokens `small` would train on at least once."""
    model = replace(TUNED_PRESETS["small"], vocab_size=_MAX_CPU_VOCABULARY)
    speed = hardware.tokens_a_second(model, corpus_tokens)
    budget = tokens_within(settings, speed, batch_for_steps(settings, model), corpus_tokens)
    return min(budget, corpus_tokens)


def model_size(
    settings: Settings, corpus_tokens: float, vocab_size: int, hardware: Hardware
) -> str:
    """For `auto`, the largest size that the corpus and the budget are enough for."""
    if settings.preset != "auto":
        return settings.preset
    for size, least_in_corpus in _MIN_CORPUS_TOKENS.items():
        model = replace(TUNED_PRESETS[size], vocab_size=vocab_size)
        speed = hardware.tokens_a_second(model, corpus_tokens)
        if size == "small":  # which learns more from each token than `tiny`, however few they are
            tokens = tokens_within(settings, speed, batch=math.inf, epoch_tokens=math.inf)
        elif settings.budget or hardware.is_gpu:
            tokens = tokens_within(settings, speed, batch_for_steps(settings, model), corpus_tokens)
        else:  # with no budget, a CPU would need days for this size
            continue
        if tokens >= _MIN_TRAINED_TOKENS[size] and corpus_tokens >= least_in_corpus:
            return size
    return "tiny"


def tokens_within(
    settings: Settings, tokens_a_second: float, batch: float, epoch_tokens: float
) -> float:
    """The target tokens that the tightest of the minutes, steps and epochs allows, or infinity."""
    return min(
        (settings.minutes or math.inf) * 60 * tokens_a_second,
        (settings.steps or math.inf) * batch,
        (settings.epochs or math.inf) * epoch_tokens,
    )


def r_drop_weight(
    settings: Settings, mixture: Mixture, model: ModelConfig, hardware: Hardware, may_use: bool
) -> float:
    """R-Drop is for a budget so large that the model would learn the corpus by heart."""
    if "r_drop" in settings.training:
        return float(settings.training["r_drop"])
    if not (may_use and settings.budget) or settings.model.get("dropout") == 0:
        return 0.0
    tokens = budget_in_tokens(settings, mixture, model, hardware, with_r_drop=True)
    return _R_DROP_WEIGHT if tokens >= _R_DROP_EPOCHS * mixture.epoch_tokens else 0.0


def budget_in_tokens(
    settings: Settings, mixture: Mixture, model: ModelConfig, hardware: Hardware, with_r_drop: bool
) -> float:
    """About how many target tokens the run will train on."""
    if not settings.budget:
        return OPEN_ENDED_EPOCHS * mixture.epoch_tokens
    copies = 2 if with_r_drop else 1
    speed = hardware.tokens_a_second(model, mixture.target_tokens) / copies
    batch = _batch_tokens(settings, mixture, (settings.steps or 1) * _TYPICAL_BATCH, model)
    return tokens_within(settings, speed, batch, mixture.epoch_tokens)


def dropout(epochs: float) -> float:
    """No dropout for a short run, and a fixed amount more for each doubling of the epochs."""
    doublings = max(0.0, math.log2(epochs / _EPOCHS_WITHOUT_DROPOUT))
    return round(min(_MAX_DROPOUT, _DROPOUT_PER_DOUBLING * doublings), 2)


def _batch_tokens(settings: Settings, mixture: Mixture, tokens: float, model: ModelConfig) -> int:
    """Small batches learn more from each token, and large ones spend less on the optimizer."""
    if "batch_tokens" in settings.training:
        return int(settings.training["batch_tokens"])
    size = batch_for_tokens(tokens, model)
    largest = max(_MIN_BATCH, mixture.epoch_tokens // _MIN_STEPS_PER_EPOCH)
    return min(size, largest, mixture.epoch_tokens)


def batch_for_tokens(tokens: float, model: ModelConfig) -> int:
    smallest = max(
        _MIN_BATCH, _BATCH_PER_EXTRA_WIDTH * (model.d_model - TUNED_PRESETS["small"].d_model)
    )
    return _clamp(_nearest(math.sqrt(tokens), _BATCH_MULTIPLE), smallest, _MAX_BATCH)


def batch_for_steps(settings: Settings, model: ModelConfig) -> int:
    """The most that a step gets in a budget of steps, whatever the corpus."""
    if "batch_tokens" in settings.training:
        return int(settings.training["batch_tokens"])
    steps = settings.steps or 1
    return batch_for_tokens(steps * batch_for_tokens(steps * _TYPICAL_BATCH, model), model)


def training_config(
    settings: Settings, mixture: Mixture, tokens: float, model: ModelConfig, fine_tuning: bool
) -> TrainingConfig:
    """The optimizer, schedule, batch and validation for a run of about `tokens` target tokens."""
    batch = _batch_tokens(settings, mixture, tokens, model)
    steps = math.ceil(tokens / batch)
    if settings.steps and len(settings.budget) == 1:
        steps = settings.steps

    pair_tokens = max(_MIN_PAIR_TOKENS, mixture.epoch_tokens / mixture.epoch_pairs)
    valid_pairs = round(tokens / _TRAINED_PER_VALID_TOKEN / pair_tokens / len(mixture.corpora))

    # T5's weights are several times as large as others', and it never learned with smoothed labels.
    is_t5 = fine_tuning and model.norm_kind == "rms" and model.shape == "encoder-decoder"
    share = _FINE_TUNING_SHARE if fine_tuning and not is_t5 else 1.0
    muon_share = min(1.0, _MUON_WIDTH / model.d_model) ** _MUON_WIDTH_EXPONENT
    steps_per_warmup_step, longest_warmup = _WARM_UP[model.norm]
    return TrainingConfig(
        optimizer="muon",
        adam_rate=round(_ADAM_RATE * share * min(1.0, _ADAM_WIDTH / model.d_model), 6),
        muon_rate=round(_MUON_RATE * share * muon_share, 6),
        weight_decay=0.0 if is_t5 else _WEIGHT_DECAY,
        label_smoothing=0.0 if is_t5 else TrainingConfig.label_smoothing,
        schedule="linear",
        warmup_steps=_clamp(steps // steps_per_warmup_step, 1, longest_warmup),
        batch_tokens=batch,
        pass_tokens=CPU_PASS_TOKENS,
        average_last=1,
        validate_every=validation_interval(settings, mixture, steps, batch),
        valid_pairs=_clamp(valid_pairs, _MIN_VALID_PAIRS, _MAX_VALID_PAIRS),
        patience=_PATIENCE,
    )


def for_large_corpus(
    settings: Settings,
    model: ModelConfig,
    recipe: TrainingConfig,
    tokens: float,
    hardware: Hardware,
) -> tuple[ModelConfig, TrainingConfig]:
    """A new translator's model and recipe, for a run of about `tokens` target tokens."""
    rate = round(_LARGE_CORPUS_ADAM_SHARE * recipe.adam_rate, 6)
    decay = _EMBEDDING_DECAY_OVER_RUN / (rate * tokens / recipe.batch_tokens)
    decay = round(min(decay, _MAX_EMBEDDING_DECAY), 3)
    recipe = replace(recipe, adam_rate=rate, embedding_decay=decay)
    if not hardware.is_gpu:
        recipe = replace(recipe, **_CHEAPER_STEPS)
    return replace(model, init=settings.model.get("init", "local")), recipe


def validation_interval(settings: Settings, mixture: Mixture, steps: int, batch: int) -> int:
    if not settings.budget:
        return _clamp(steps_per_epoch(mixture, batch), _MIN_INTERVAL, _MAX_INTERVAL)
    validations = _clamp(steps // _STEPS_PER_VALIDATION, _MIN_VALIDATIONS, _MAX_VALIDATIONS)
    return _clamp(math.ceil(steps / validations), 1, _MAX_INTERVAL)


def uses_lora(settings: Settings, mixture: Mixture, model: ModelConfig, may_use: bool) -> bool:
    """By default, a large model is fine-tuned on a small corpus with LoRA."""
    if "low_rank" not in settings.training:
        is_large = Spec(model).parameters >= LORA_MIN_PARAMETERS
        return may_use and is_large and mixture.target_tokens <= _LORA_MAX_TARGET_TOKENS
    if settings.training["low_rank"] and not may_use:
        raise DragomanError(
            "low_rank is for fine-tuning with --from, with no class of your own. Remove it from "
            "the config."
        )
    return bool(settings.training["low_rank"])


def with_lora(
    settings: Settings, model: ModelConfig, recipe: TrainingConfig
) -> tuple[ModelConfig, TrainingConfig]:
    no_dropout = {name: 0.0 for name in INNER_DROPOUTS if name not in settings.model}
    rate = round(_LORA_RATE_FACTOR * recipe.muon_rate, 6)
    recipe = replace(recipe, low_rank=_LORA_RANK, muon_rate=rate, weight_decay=0.0)
    if settings.budget:  # a validation of a large model costs as much as several steps
        recipe = replace(recipe, validate_every=max(recipe.validate_every, _STEPS_PER_VALIDATION))
    return replace(model, **no_dropout), recipe  # type: ignore[arg-type]


def _nearest(value: float, multiple: int) -> int:
    return multiple * round(value / multiple)


def _clamp(value: int, low: int, high: int) -> int:
    return max(low, min(high, value))
