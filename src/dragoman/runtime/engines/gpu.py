"""Translating on a GPU: many requests at once, in half precision, as CUDA graphs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from threading import Lock
from typing import cast

import torch

from dragoman.model.devices import matmul_dtype
from dragoman.model.network import Network
from dragoman.runtime.engines.low_rank_updates import LowRankUpdates
from dragoman.runtime.engines.pytorch import TorchEngine
from dragoman.runtime.scheduler.queue import Cancelled, OnFinish, cancelled
from dragoman.runtime.search.batched_beam import BatchedSearch, shared_settings
from dragoman.runtime.search.fill_mask import MaskedText
from dragoman.runtime.search.interfaces import Hypothesis, Request
from dragoman.spec.prompts import split_source
from dragoman.spec.weights import Array
from dragoman.text.tokenizers.tokenizer import START

Ids = Sequence[int]

MIN_REQUESTS = 8  # fewer share the queue's batches with those of other callers
MAX_ROWS = 2048  # hypotheses in a batch
_MAX_BYTES, _SHARE_OF_FREE_MEMORY = 4 * 10**9, 1 / 3  # for a batch
# A search goes in stages, each with its own graph. Each attends to twice as many steps as the last.
FIRST_STAGE_STEPS = 32
_STEPS_BETWEEN_CHECKS = 4  # of whether all have finished, since each waits for the device

_capture_lock = Lock()  # a process can capture only one graph at a time


class GpuEngine:
    """An `Engine` for large batches. It leaves all else to `float32_engine`."""

    name = "torch"

    def __init__(self, float32_engine: TorchEngine):
        self.float32_engine, self.model = float32_engine, cast(Network, float32_engine.model)
        self.dtype = _half_precision(self.model)

    def with_updates(self, updates: LowRankUpdates) -> "GpuEngine":
        return GpuEngine(self.float32_engine.with_updates(updates))

    def force(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> list[float]:
        return self.float32_engine.force(sources, targets)

    def encode(self, sources: Sequence[Ids]) -> list[Array]:
        return self.float32_engine.encode(sources)

    def fill_mask(self, masked: Sequence[MaskedText], best: int) -> list[list[dict[int, float]]]:
        return self.float32_engine.fill_mask(masked, best)

    def run(
        self, requests: Sequence[Request], on_finish: OnFinish | None = None
    ) -> list[list[Hypothesis]]:
        decoded: dict[int, list[Hypothesis]] = {}
        for numbers in self.batches(requests):
            results = self._search([requests[number] for number in numbers])
            for number, hypotheses in zip(numbers, results, strict=True):
                if hypotheses:  # with none, float16 may have overflowed, so float32 tries below
                    decoded[number] = hypotheses
                    if on_finish:
                        on_finish()

        rest = [number for number in range(len(requests)) if number not in decoded]
        if rest:
            results = self.float32_engine.run([requests[number] for number in rest], on_finish)
            decoded.update(zip(rest, results, strict=True))
        return [decoded[number] for number in range(len(requests))]

    def batches(self, requests: Sequence[Request]) -> Iterator[list[int]]:
        """The indices of the requests that need no Python, by settings and then by length."""
        groups = defaultdict(list)
        for number, request in enumerate(requests):
            read, opening = split_source(request.source, self.model.config.shape)
            is_batched = not (request.needs_python or request.is_completion)
            if is_batched and read and opening == [START]:
                groups[shared_settings(request)].append(number)

        for numbers in groups.values():
            numbers.sort(key=lambda number: -requests[number].longest_output)
            while len(numbers) >= MIN_REQUESTS:
                count = self._batch_size_for(requests[numbers[0]])
                yield numbers[:count]
                del numbers[:count]

    def _batch_size_for(self, request: Request) -> int:
        """How many requests of this size fit in one batch."""
        config, width = self.model.config, request.search.beam
        slots, source = width * (request.longest_output + 1), len(request.source) + 1
        numbers = (
            config.decoder_layers * config.heads * (config.d_k + config.d_v) * (slots + source)
        )
        numbers += 4 * width * config.vocab_size  # the logits, and what is made of them
        numbers += config.heads * width * slots + 2 * source * (config.d_ff + config.heads * source)
        if request.keeps_steps:
            numbers += slots * config.decoder_layers * source

        max_bytes: float = _MAX_BYTES
        if self.model.device.type == "cuda":
            free, _ = torch.cuda.mem_get_info(self.model.device)
            free += torch.cuda.memory_reserved(self.model.device)
            max_bytes = min(max_bytes, _SHARE_OF_FREE_MEMORY * free)
        return max(1, min(MAX_ROWS // width, int(max_bytes / torch.float32.itemsize / numbers)))

    @torch.inference_mode()
    def _search(self, requests: Sequence[Request]) -> list[list[Hypothesis]]:
        cancellation = cancelled.get()
        with _capture_lock:
            search = BatchedSearch(self.model, requests, self.float32_engine.unwritable, self.dtype)
            stage, step = 0, search.step
            for taken in range(search.steps):
                if taken == stage:
                    stage = search.cache.longest = min(search.steps, 2 * stage or FIRST_STAGE_STEPS)
                    step = _step_and_capture(search.step, self.model.device)
                else:
                    step()
                if cancellation and cancellation.is_set():
                    raise Cancelled
                if (taken + 1) % _STEPS_BETWEEN_CHECKS == 0 and search.is_over():
                    break
            return search.results()


def _half_precision(model: Network) -> torch.dtype:
    dtype = matmul_dtype(model.device, "auto")
    is_t5 = model.config.positions == "relative"
    is_safe = dtype == torch.bfloat16 or (dtype == torch.float16 and not is_t5)  # T5 overflows it
    return dtype if is_safe else torch.float32


def _step_and_capture(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Take one step, which loads its kernels, and return a CUDA graph that takes another."""
    step()
    if device.type != "cuda":
        return step
    graph = torch.cuda.CUDAGraph()
    # Other threads may be using the GPU meanwhile, so only this one's calls are captured.
    capture = torch.cuda.graph(graph, None, torch.cuda.Stream(device), "thread_local")
    with torch.cuda.device(device), capture:
        step()  # it is only recorded
    return graph.replay
