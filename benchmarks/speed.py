"""Training speed against an ordinary float32 `nn.Transformer` loop.

Both get the shape, dropout, Multi30k batches and optimizer that `--epochs 6` chooses, and then
the same with Adam alone. They take turns, and only real target tokens are counted.

    python benchmarks/speed.py
"""

import argparse
import math
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from dragoman.config import ModelConfig, TrainingConfig
from dragoman.data.batches import Batch, BatchStream
from dragoman.data.corpus import open_corpus
from dragoman.data.encoded import EncodedCorpus, encode_corpus
from dragoman.model import hardware
from dragoman.model.transformer import Transformer, sinusoids
from dragoman.text.tokenizer import END, START, Tokenizer
from dragoman.training import presets
from dragoman.training.optimizers import Optimizer
from dragoman.training.settings import Settings
from dragoman.training.step import compute_gradients

CPU = torch.device("cpu")
PAD = 0
Step = Callable[[list[Batch]], None]


class Ordinary(nn.Module):
    """What PyTorch's documentation leads one to write."""

    def __init__(self, config: ModelConfig):
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(config.vocab_size, config.d_model))
        self.embedding.data *= config.d_model**-0.5
        self.register_buffer("positions", sinusoids(torch.arange(1024), config.d_model))
        self.dropout = nn.Dropout(config.dropout)
        self.core = nn.Transformer(
            *(config.d_model, config.heads, config.encoder_layers, config.decoder_layers),
            *(config.d_ff, config.dropout),
            batch_first=True,
            norm_first=config.norm == "pre",
            bias=config.bias,
        )
        # It has one setting for three kinds of dropout, and must not do more work than we do.
        for module in self.core.modules():
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = config.attention_dropout
            elif isinstance(module, nn.TransformerEncoderLayer | nn.TransformerDecoderLayer):
                module.dropout.p = config.ff_dropout

    def embed(self, ids: Tensor) -> Tensor:
        x = nn.functional.embedding(ids, self.embedding) * math.sqrt(self.embedding.size(1))
        return self.dropout(x + self.positions[: ids.size(1)])

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        y = self.core(
            self.embed(source),
            self.embed(target),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(target.size(1)),
            tgt_is_causal=True,
            src_key_padding_mask=source == PAD,
            memory_key_padding_mask=source == PAD,
        )
        return y @ self.embedding.T


def padded(sentences: list[list[int]]) -> Tensor:
    return nn.utils.rnn.pad_sequence(list(map(torch.tensor, sentences)), True, PAD)


def ordinary_step(shape: ModelConfig, recipe: TrainingConfig) -> Step:
    with warnings.catch_warnings(action="ignore"):  # of an inference path that training never takes
        model = Ordinary(shape)
    optimizer = Optimizer(model, recipe, torch.float32)
    loss = nn.CrossEntropyLoss(
        ignore_index=PAD, reduction="sum", label_smoothing=recipe.label_smoothing
    )

    def step(passes: list[Batch]) -> None:
        model.zero_grad()
        tokens = sum(batch.target_tokens for batch in passes)
        for sources, targets in passes:
            source, target = (
                padded([[*s, END] for s in sources]),
                padded([[START, *t] for t in targets]),
            )
            labels = padded([[*t, END] for t in targets])
            (loss(model(source, target).flatten(0, 1), labels.flatten()) / tokens).backward()
        optimizer.step(0.1)

    return step


def dragoman_step(shape: ModelConfig, recipe: TrainingConfig) -> Step:
    dtype = hardware.product_dtype(CPU, recipe.precision)
    model = Transformer(shape)
    optimizer = Optimizer(model, recipe, dtype)

    def step(passes: list[Batch]) -> None:
        compute_gradients(model, passes, recipe, dtype)
        optimizer.step(0.1)

    return step


def tokens_a_second(step: Step, steps: list[list[Batch]]) -> float:
    started = time.perf_counter()
    for passes in steps:
        step(passes)
    seconds = time.perf_counter() - started
    return sum(batch.target_tokens for passes in steps for batch in passes) / seconds


def spread(values: list[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=10, help="in each round")
    arguments = parser.parse_args()

    settings, corpus = Settings(epochs=6), open_corpus(["multi30k:en-de"], "train")
    texts = [side for pair in corpus.read() for side in pair]
    size = presets.vocabulary_size(settings, len(whole := "".join(texts)), len(set(whole)), False)
    tokenizer = Tokenizer.learn(texts, size)
    with tempfile.TemporaryDirectory() as folder:
        encode_corpus(corpus, (), tokenizer, presets.max_length(settings), Path(folder))
        encoded = EncodedCorpus(Path(folder))
        dtype = hardware.product_dtype(CPU, "auto")
        device = presets.Device(False, hardware.matrix_rate(CPU, dtype))
        plan = presets.make_plan(settings, encoded, len(tokenizer), device, None)
        stream = BatchStream(encoded, plan.training.batch_tokens, plan.training.pass_tokens, seed=1)
        warm_up, *rounds = (
            [stream.passes(number * arguments.steps + step) for step in range(arguments.steps)]
            for number in range(arguments.rounds + 1)
        )

    print(f"torch {torch.__version__}, {hardware.describe(CPU, dtype)}\n{plan.model.summary()}")
    print(f"dropout {plan.model.dropout}, {plan.training.batch_tokens:,} target tokens a step\n")
    print("| Optimizer | dragoman | nn.Transformer | Ratio |\n|---|---|---|---|")
    for recipe in (plan.training, replace(plan.training, optimizer="adam")):
        contenders = dragoman_step(plan.model, recipe), ordinary_step(plan.model, recipe)
        for step in contenders:
            tokens_a_second(step, warm_up)
        results = [[tokens_a_second(step, steps) for step in contenders] for steps in rounds]
        ours, theirs = (spread(list(column), ",.0f") for column in zip(*results, strict=True))
        ratio = spread([a / b for a, b in results], ".2f")
        print(f"| {recipe.optimizer.title()} | {ours} | {theirs} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
