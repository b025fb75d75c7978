"""The native engine: int8 C++ (`native/engine/`) behind `search.Stepper`. It needs no torch."""

import math
from collections.abc import Sequence
from pathlib import Path
from threading import Thread
from typing import Any

from dragoman import compiled
from dragoman.bundle import Bundle
from dragoman.config import ModelConfig
from dragoman.engines.packed import open_packed
from dragoman.search import FREE, Batching, Choice, Search
from dragoman.text.tokenizer import END, START

Ids = Sequence[int]

BATCHING = Batching(rows=48, tokens=2560, refill=1.0)
_MAX_LANES, _LEAST_LANE_ROWS = 8, 12
_MAX_STEP_THREADS = 8  # a step's tasks are too short to share among more
_ENCODING_TOKENS = 192  # at a time: they stay in the CPU's cache, and Ctrl-C is heard in between


def obstacle(model: ModelConfig) -> str | None:
    """Why the engine cannot run this model, if it cannot."""
    if not compiled.engine:
        return (
            "the native engine was not built. Install a C++20 compiler (GCC or Clang, on Linux "
            "or macOS) and then dragoman again, or add --engine torch."
        )
    if model.heads * 32 * math.ceil(max(model.d_k, model.d_v) / 32) > 65_536:
        return "the native engine takes heads of up to 65,536 numbers in all. Add --engine torch."
    return None


class NativeEngine:
    """See `engines.Engine`."""

    name = "native"

    def __init__(self, folder: Path, outline: Bundle, threads: int):
        self.kernels, self.threads = compiled.chosen_for_engine(), threads
        self.unwritable = outline.tokenizers.target.unwritable
        self.model = open_packed(folder, outline, compiled.engine.Model)

    def stepper(self, threads: int) -> "NativeStepper":
        threads = min(threads, _MAX_STEP_THREADS)
        return NativeStepper(
            compiled.engine.Stepper(self.model, self.kernels, threads, self.unwritable)
        )

    def run(self, search: Search) -> None:
        """Many sentences go in lanes: a stepper each, so that one computes while Python searches.

        All threads work on each step of a few sentences, which then read the weights only once.
        """
        lanes = max(1, min(_MAX_LANES, self.threads, search.rows // (2 * _LEAST_LANE_ROWS)))
        # Some sentences are kept back, or the lane that got the longest would end long after.
        share = search.rows // (2 * lanes) if lanes > 1 else search.rows
        batching = BATCHING._replace(rows=min(BATCHING.rows, share))
        failures: list[Exception] = []

        def drive(lane: int) -> None:
            try:
                search.run(self.stepper((self.threads + lane) // lanes), batching)
            except Exception as error:
                failures.append(error)
                search.stop()

        others = [Thread(target=drive, args=(lane,)) for lane in range(1, lanes)]
        try:
            for thread in others:
                thread.start()
            drive(0)
            for thread in others:
                thread.join()
        finally:
            search.stop()  # on Ctrl-C, the others end with their step
        if failures:
            raise failures[0]

    def force(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> list[float]:
        stepper, scores = self.stepper(self.threads), [0.0] * len(sources)
        waiting = sorted(range(len(sources)), key=lambda pair: len(targets[pair]))
        while waiting:
            live = [waiting.pop() for _ in range(min(len(waiting), BATCHING.rows))]
            stepper.admit([sources[pair] for pair in live])
            tokens, position = [START] * len(live), 0
            while live:
                labels = [(*targets[pair][position : position + 1], END)[0] for pair in live]
                options = stepper.step(tokens, [Choice(wanted=(label,)) for label in labels], 0)
                for pair, label, found in zip(live, labels, options, strict=True):
                    scores[pair] += found[label]
                rows = [row for row, pair in enumerate(live) if position < len(targets[pair])]
                stepper.reorder(rows)
                live, tokens = [live[row] for row in rows], [labels[row] for row in rows]
                position += 1
        return scores


class NativeStepper:
    """See `search.Stepper`."""

    def __init__(self, stepper: Any):
        self._stepper = stepper

    def admit(self, sources: Sequence[Ids]) -> None:
        group: list[Ids] = []
        tokens = 0
        for source in sources:
            if group and tokens + len(source) >= _ENCODING_TOKENS:
                self._stepper.admit(group)
                group, tokens = [], 0
            group.append([*source, END])
            tokens += len(source) + 1
        self._stepper.admit(group)

    def step(self, tokens: Ids, choices: Sequence[Choice], best: int) -> list[dict[int, float]]:
        rules = {row: choice for row, choice in enumerate(choices) if choice is not FREE}
        options: list[dict[int, float]] = self._stepper.step(tokens, rules, best)
        return options

    def reorder(self, rows: Sequence[int]) -> None:
        self._stepper.reorder(rows)
