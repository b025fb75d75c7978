"""The native engine's search and the GPU's make the choices that Python's `Beam` makes."""

import math
import random
from array import array
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support.helpers import VARIANTS, guided, random_model, random_sentences
from support.random_requests import TOKENIZER, random_requests
from support.run_alone import run_alone

from dragoman.runtime.engines import automatic, gpu
from dragoman.runtime.engines.ensemble import EnsembleEngine
from dragoman.runtime.engines.ensemble_stepper import EnsembleStepper
from dragoman.runtime.engines.int8.packing import pack
from dragoman.runtime.engines.native import NativeEngine
from dragoman.runtime.engines.pytorch import TorchEngine
from dragoman.runtime.scheduler.queue import Batching
from dragoman.runtime.search.batched_beam import BatchedSearch
from dragoman.runtime.search.guide import Guide
from dragoman.runtime.search.interfaces import Request, SearchSettings
from dragoman.runtime.search.rules import Rules
from dragoman.system import native_modules
from dragoman.text.tokenizers.tokenizer import END, START, UNKNOWN
from dragoman.translating.repair.constraints import term_phrase

needs_engine = pytest.mark.skipif(
    not native_modules.engine, reason="the native engine was not built"
)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@cache
def model_that_ends(variant="paper"):
    """With random weights, but END is likely enough that sentences have many lengths."""
    model = random_model(**VARIANTS[variant] | {"output_bias": True})
    model.output_bias.data[END] = 1.5
    return model


@cache
def native_engine(variant="paper"):
    model = model_that_ends(variant)
    packed = native_modules.engine.Model(memoryview(pack(model.spec, model.get_weights())))
    return NativeEngine(packed, model.config, [UNKNOWN, START], threads=1)


def native_stepper(threads=1):
    return native_engine().stepper(threads)


@needs_engine
@pytest.mark.parametrize("threads", [1, 3])
def test_the_native_search_is_pythons_to_the_last_bit_in_any_company(threads):
    requests = random_requests(threads, 300)
    expected = run_alone(guided(native_stepper()), requests)
    assert len({len(best.tokens) for best, *_ in filter(None, expected)}) > 5
    assert [] in expected  # a visible token is needed, and there is no room for it

    for request, hypotheses in zip(requests, expected, strict=True):
        for phrase in getattr(request.constraint, "phrases", ()):
            for hypothesis in hypotheses:
                text = b"".join(map(TOKENIZER.utf8, hypothesis.tokens[len(request.prefix) :]))
                assert phrase.progress[phrase.after(0, text)] >= len(phrase.tokens)

    stepper = native_stepper(threads)
    assert run_alone(stepper, requests, Batching(rows=60, refill=1.0)) == expected
    assert stepper.compiled.cached_tokens() == 0


@needs_engine
def test_a_dropped_search_frees_its_rows_and_leaves_the_others_alone():
    requests = [
        Request(source, 9, search=SearchSettings(4)) for source in ([5, 6], [7], [8, 9, 9], [4])
    ]
    stepper = native_stepper()
    stepper.add_searches(dict(enumerate(requests)), (), rows=12, tokens=100)
    stepper.step([], [], 0)
    stepper.drop_search(1)
    stepper.drop_search(3)  # which is still waiting
    stepper.search(math.inf, False)
    first, _, last, _ = run_alone(guided(native_stepper()), requests)
    assert stepper.take_finished() == {0: first, 2: last}
    assert stepper.compiled.cached_tokens() == 0


@needs_engine
@pytest.mark.parametrize("variant", ["paper", "SSRU"])
def test_a_prefix_that_takes_several_passes_gets_the_bits_of_a_step_for_each_token(variant):
    chance = random.Random(0)
    targets = random_sentences(chance, 6, longest=500)
    requests = [
        Request(source, 3, target, search=SearchSettings(2, 2), keeps_steps=True)
        for source, target in zip(random_sentences(chance, 6), targets, strict=True)
    ]
    engine = native_engine(variant)
    assert run_alone(engine.stepper(2), requests) == run_alone(guided(engine.stepper(1)), requests)


@needs_engine
def test_searches_wait_for_room_unless_they_are_urgent():
    stepper, request = native_stepper(), Request([5, 6], 0, [7])
    stepper.add_searches(dict.fromkeys(range(5), request), [4], rows=0, tokens=0)
    stepper.add_searches({5: request}, [5], rows=1, tokens=100)
    order = []
    for _ in range(5):
        stepper.step([], [], 0)
        order.append(sorted(stepper.take_finished()))
    assert order == [[4, 5], [0], [1], [2], [3]]


@needs_engine
def test_a_run_of_steps_ends_when_it_is_interrupted_or_has_room():
    stepper = native_stepper()
    requests = {0: Request([5], 0), 1: Request([5], 0), 2: Request([5], 0, [7] * 500)}
    stepper.add_searches(requests, (), rows=2, tokens=100)
    stepper.interrupt()
    stepper.search(math.inf, False)
    assert not stepper.take_finished()
    stepper.search(math.inf, True)
    assert list(stepper.take_finished()) == [0, 1]
    stepper.search(math.inf, True)
    assert list(stepper.take_finished()) == [2]


PHRASE = term_phrase("ab", TOKENIZER)


@needs_engine
@pytest.mark.parametrize(
    "wrong",
    [
        {"prefix": [40]},
        {"prefix": [5] * 5000},
        {"max_length": -1},
        {"search": SearchSettings(0)},
        {"search": SearchSettings(2**62)},
        *(
            {"constraint": Rules(TOKENIZER, **fields)}
            for fields in (
                {"banned": [()]},
                {"banned": [(5, -1)]},
                {"max_pair_count": -1},
                {"phrases": [PHRASE._replace(tokens=[40] * len(PHRASE.tokens))]},
                {"phrases": [PHRASE._replace(tokens=PHRASE.tokens[1:])]},
                {"phrases": [PHRASE._replace(banned_next=array("i", [6, 5]))]},
                {"phrases": [PHRASE._replace(transitions=PHRASE.transitions[:-1])]},
                {"phrases": [PHRASE._replace(transitions=array("i", [1] * 256), progress=[0])]},
                {"phrases": [PHRASE._replace(transitions=array("i", [-1] * 256), progress=[0])]},
                {"guide": Guide([], [], 1.0)},
                {"guide": Guide([40], [0.0], 1.0)},
                {"guide": Guide([5, END], [0.0], 1.0)},
                {"guide": Guide([END], [0.0], 1.0, look_ahead=-1)},
            )
        ),
    ],
)
def test_a_wrong_search_is_an_error_that_starts_none(wrong):
    stepper, right = native_stepper(), Request([5], 3)
    with pytest.raises(ValueError):
        stepper.add_searches({0: right, 1: right._replace(**wrong)}, (), 48, 1000)
    stepper.search(math.inf, False)
    assert not stepper.take_finished()


@needs_engine
@pytest.mark.parametrize("members", [["paper", "T5"], ["RoPE", "paper", "ALiBi"]])
def test_the_native_ensemble_finds_what_mixing_whole_rows_does(members):
    engines = [native_engine(variant) for variant in members]
    requests = random_requests(len(members), 100)
    reference = EnsembleStepper([engine.stepper(1) for engine in engines], [UNKNOWN, START])
    ensemble = EnsembleEngine(engines)
    results = ensemble.run(requests)
    assert_alike(results, run_alone(reference, requests), tolerance=1e-4)
    assert run_alone(guided(ensemble.stepper(2)), requests) == results


def assert_alike(results, expected, tolerance=1e-3):
    assert [[h.tokens for h in nbest] for nbest in results] == [
        [h.tokens for h in nbest] for nbest in expected
    ]
    for hypothesis, reference in zip(sum(results, []), sum(expected, []), strict=True):  # noqa: RUF017
        assert hypothesis[1:3] == pytest.approx(reference[1:3], abs=tolerance)
        numbers = (
            [*steps.log_probs, *array("f", steps.attention)]
            for steps in (hypothesis.steps, reference.steps)
        )
        assert np.allclose(next(numbers), next(numbers), atol=tolerance)


@pytest.fixture
def in_small_batches(monkeypatch):
    monkeypatch.setattr(gpu, "MIN_REQUESTS", 2)
    monkeypatch.setattr(gpu, "FIRST_STAGE_STEPS", 3)
    monkeypatch.setattr(gpu, "MAX_ROWS", 100)


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, needs_gpu])]
)
@pytest.mark.parametrize("variant", ["paper", "T5", "learned", "RoPE", "ALiBi", "SSRU"])
def test_the_batched_search_finds_what_pythons_does(in_small_batches, variant, device):
    model = random_model(**VARIANTS[variant] | {"output_bias": True})
    model.output_bias.data[END] = 1.5
    count = 150 if variant == "paper" else 30  # the rules know nothing of the model
    exact, requests = TorchEngine(model.to(device)), random_requests(variant, count)
    engine, finished = gpu.GpuEngine(exact), []
    engine.dtype = torch.float32
    assert sum(map(len, engine.batches(requests))) > count / 4
    assert_alike(engine.run(requests, lambda: finished.append(1)), exact.run(requests))
    assert len(finished) == len(requests)


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, needs_gpu])]
)
def test_half_precision_changes_scores_a_little(in_small_batches, device):
    exact = TorchEngine(random_model().to(device))
    sources = random_sentences(random.Random(0), 8)
    engine = gpu.GpuEngine(exact)
    engine.dtype = torch.bfloat16
    results = [
        best for (best,) in engine.run([Request(ids, 5, keeps_steps=True) for ids in sources])
    ]
    scores = exact.force(sources, [best.tokens for best in results])
    assert scores != [best.log_prob for best in results] == pytest.approx(scores, rel=0.03)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_batched_step_never_reads_from_the_device_and_replaces_no_tensor(variant):
    """A tensor on the meta device has no values, so any wait for one would raise."""
    model = random_model(**VARIANTS[variant]).to("meta")
    guide = Guide([5, 6, END], [-1.0] * 3, 0.6)
    rules = Rules(TOKENIZER, [term_phrase("ab", TOKENIZER)], [(4, 5)], 1, guide)
    request = Request(
        [5, 6], 9, [7], constraint=rules, search=SearchSettings(4, 2), keeps_steps=True
    )
    with torch.inference_mode():
        search = BatchedSearch(model, [request] * 2, [UNKNOWN, START], torch.float32)
        rules = search.rules
        parts = [search, search.cache, rules, rules.bans, rules.phrases, rules.guides]
        before = [dict(vars(part)) for part in parts]
        search.step()
    for part, old in zip(parts, before, strict=True):
        assert all(value is old[name] for name, value in vars(part).items())


def test_the_gpu_is_started_only_once_large_calls_have_cost_as_much():
    opened, ran = [], []
    native = SimpleNamespace(threads=2, run=lambda *_: ran.append("cpu"))
    on_gpu = SimpleNamespace(run=lambda *_: ran.append("gpu"))
    engine = automatic.AutomaticEngine(native, 60_000_000, lambda: opened.append(1) or on_gpu)
    sentence = Request([5] * 30, 50, search=SearchSettings(beam=4, margin=math.inf))
    for count in (*[1] * 500, 200, 200, 1, 200):  # 200 take two cores about 5 seconds
        engine.run([sentence] * count)
    assert (ran[500:], len(opened)) == (["cpu", "gpu", "cpu", "gpu"], 1)
    assert "gpu" not in ran[:500]
