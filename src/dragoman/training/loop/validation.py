"""Validation: the loss, and BLEU, F1 or perplexity, on pairs that the model has not trained on."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from itertools import compress
from statistics import fmean

import numpy as np
import torch

from dragoman.data.corpus import Pair
from dragoman.data.corpus_statistics import evenly_spread
from dragoman.data.filters import too_long_reason
from dragoman.model.interface import Model
from dragoman.model.network import Network
from dragoman.parsing import evalb
from dragoman.parsing.search import Parser
from dragoman.runtime.engines import native
from dragoman.runtime.engines.engine import Engine
from dragoman.runtime.engines.int8.packing import pack
from dragoman.runtime.engines.pytorch import TorchEngine
from dragoman.runtime.search.interfaces import FREE, Request
from dragoman.scoring import perplexity
from dragoman.scoring.metrics import bleu
from dragoman.spec.architecture import Spec
from dragoman.spec.config import ModelConfig, TrainingConfig
from dragoman.spec.prompts import output_positions_left
from dragoman.system import native_modules
from dragoman.system.errors import DragomanError, count_of, warn
from dragoman.text.languages.tags import LanguagePair
from dragoman.text.parse_trees import read_tree
from dragoman.text.tasks import PARSING, PLAIN_TEXT_TASKS, Task
from dragoman.text.tokenizers.tokenizer import START
from dragoman.text.tokenizers.tokenizer_pair import TokenizerPair
from dragoman.training.metrics import Record

# An output this much longer than its reference has failed, and needn't be waited for.
_OVERRUN_FACTOR, _OVERRUN_TOKENS = 1.5, 5

_TOKENS_FOR_ONE_ROUND = 5000  # with so many, masking a seventh of them once is enough
_SAMPLE_TOKENS, _SAMPLE_CHARACTERS = 30, 200  # of the sample that is shown
_MAX_LOSS = 700  # the exponential of a much larger one would overflow


def pair_name(languages: LanguagePair | None) -> str:
    """A validation set's name, such as "en:de"."""
    return ":".join(languages or ())


class ValidationSet:
    """At most `valid_pairs` of the pairs, evenly spread, decoded greedily."""

    def __init__(
        self, pairs: Sequence[Pair], tokenizers: TokenizerPair, config: TrainingConfig, task: Task
    ):
        self.tokenizers, self.task = tokenizers, task
        chosen = evenly_spread(pairs, min(len(pairs), config.valid_pairs))
        sources = [
            [] if task in PLAIN_TEXT_TASKS else tokenizers.source.encode(source)
            for source, _ in chosen
        ]
        targets = [tokenizers.target.encode(target) for _, target in chosen]

        fits = [
            max(map(len, ids)) <= config.max_side_tokens
            for ids in zip(sources, targets, strict=True)
        ]
        reason = too_long_reason(config)
        if not any(fits):
            raise DragomanError(f"every validation pair is {reason}. Give --valid shorter ones.")
        if not all(fits):
            warn(f"validation: skipped {count_of(fits.count(False), 'pair')} {reason}.")

        self.pairs = list(compress(chosen, fits))
        self.sources, self.targets = list(compress(sources, fits)), list(compress(targets, fits))
        self.tokens = sum(len(target) + 1 for target in self.targets)  # with each END

    def scores(self, engine: Engine, config: ModelConfig) -> Record:
        """The loss is per token and unsmoothed, so its exponential is the perplexity."""
        if config.shape == "encoder":
            mask = self.tokenizers.source.mask
            rounds = 1 if self.tokens >= _TOKENS_FOR_ONE_ROUND else perplexity.MASK_PERIOD
            loss = perplexity.masked_lm_nll(engine, self.targets, mask, rounds).loss
        else:
            loss = perplexity.decoder_nll(engine, self.sources, self.targets).loss
        if not math.isfinite(loss):
            raise FloatingPointError

        if self.task in PLAIN_TEXT_TASKS:
            is_encoder = config.shape == "encoder"
            sample = self._fill_mask_sample(engine) if is_encoder else self._continuation(engine)
            return {
                "valid_loss": round(loss, 4),
                "valid_perplexity": round(math.exp(min(loss, _MAX_LOSS)), 2),
                "sample": sample,
            }
        if self.task == PARSING:
            name, (score, output) = "valid_f1", self._parse_and_score(engine, config)
        else:
            name, (score, output) = "valid_bleu", self._translate_and_score(engine, config)
        sample = [self.pairs[0][0], output]
        return {"valid_loss": round(loss, 4), name: round(score, 2), "sample": sample}

    def _continuation(self, engine: Engine) -> list[str]:
        """The first half of a text, and the model's second half."""
        text, decode = self.targets[0], self.tokenizers.target.decode
        start = text[: len(text) // 2]
        ((best, *_),) = engine.run(
            [Request([START, *start], min(len(text) - len(start), _SAMPLE_TOKENS))]
        )
        return [decode(start)[-_SAMPLE_CHARACTERS:], decode(best.tokens).strip()]

    def _fill_mask_sample(self, engine: Engine) -> list[str]:
        """A text, and the same with the model's guesses for some of its tokens."""
        tokenizer, text = self.tokenizers.source, list(self.targets[0])
        places = perplexity.mask_periodically(text, tokenizer.mask, offset=len(text) // 2)
        gapped = places._replace(masks=dict.fromkeys(places.masks, FREE))
        for place, best in zip(gapped.masks, engine.fill_mask([gapped], 1)[0], strict=True):
            text[place] = next(iter(best))
        return [self.pairs[0][0][:_SAMPLE_CHARACTERS], tokenizer.decode(text)[:_SAMPLE_CHARACTERS]]

    def _translate_and_score(self, engine: Engine, config: ModelConfig) -> tuple[float, str]:
        """The BLEU of greedy translations, and the first of them."""
        requests = []
        for source, target in zip(self.sources, self.targets, strict=True):
            limit = _OVERRUN_TOKENS + int(_OVERRUN_FACTOR * len(target))
            requests.append(Request(source, min(limit, output_positions_left(source, config))))
        results = engine.run(requests)
        decode = self.tokenizers.target.decode
        texts = [decode(hypotheses[0].tokens) if hypotheses else "" for hypotheses in results]
        score, _ = bleu(texts, [target for _, target in self.pairs])
        return score, texts[0].strip()

    def _parse_and_score(self, engine: Engine, config: ModelConfig) -> tuple[float, str]:
        """The F1 of greedy parses, and the first of them."""
        parser = Parser(config, self.tokenizers)
        golds = [read_tree(tree) for _, tree in self.pairs]
        trees = parser.parse(engine, [gold.words for gold in golds], beam=1)
        f1 = evalb.summarise(evalb.compare_parses(golds, trees, evalb.COLLINS))["f1"]
        return f1, str(trees[0])


class Validation:
    """A run's validation sets: one for each pair of languages, by its `pair_name`."""

    def __init__(self, sets: Mapping[str, ValidationSet], config: TrainingConfig):
        self.sets, self._compiled = sets, config.compile
        # Beside steps as cheap as these, validating in PyTorch would take up to a fifth of a run.
        self._prefers_int8 = bool(config.low_rank) or config.precision == "int8"
        self.tokens = sum(valid.tokens for valid in sets.values())

    def run(self, model: Model) -> Record:
        """With several sets, the scores are their means, and "pairs" holds those of each."""
        with self.engine(model, self._prefers_int8) as engine:
            by_pair = {
                name: valid.scores(engine, model.config) for name, valid in self.sets.items()
            }
        records = list(by_pair.values())
        if len(records) == 1:
            return records[0]
        return {
            "valid_loss": round(fmean(record["valid_loss"] for record in records), 4),
            "valid_bleu": round(fmean(record["valid_bleu"] for record in records), 2),
            "pairs": by_pair,
        }

    @contextmanager
    def engine(self, model: Model, prefer_int8: bool) -> Iterator[Engine]:
        """The native int8 engine if that is preferred and can run here, and else PyTorch's."""
        first, *_ = self.sets.values()
        unwritable = first.tokenizers.target.unwritable
        is_built_in_on_cpu = isinstance(model, Network) and model.device.type == "cpu"
        if prefer_int8 and is_built_in_on_cpu and not native.why_unsupported(model.config):
            yield _native_engine(model.eval(), unwritable)
            return
        # Layers that were compiled for training would be compiled again for each new shape.
        with torch.compiler.set_stance("force_eager") if self._compiled else nullcontext():
            yield TorchEngine(model.eval(), unwritable)


def _native_engine(model: Model, unwritable: Sequence[int]) -> Engine:
    weights = model.get_weights()
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise FloatingPointError
    packed = native_modules.engine.Model(memoryview(pack(Spec(model.config), weights)))
    return native.NativeEngine(packed, model.config, unwritable, torch.get_num_threads())
