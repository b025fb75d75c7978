"""The shortlist: which tokens it has, its file, and that a search with it computes just those."""

import math
import os
import random
import shutil
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from support.helpers import random_model

from dragoman import Translator
from dragoman.data.datasets import phrasebook
from dragoman.runtime.engines.int8 import shortlist_cache, shortlist_probing
from dragoman.runtime.engines.int8.packing import pack
from dragoman.runtime.engines.native import NativeEngine, NativeStepper
from dragoman.runtime.search.beam import Beam
from dragoman.runtime.search.interfaces import Choice, Request, SearchSettings, Shortlisted
from dragoman.spec.bundle import Bundle
from dragoman.system import native_modules
from dragoman.text.tokenizers.tokenizer import END, START, UNKNOWN

pytestmark = pytest.mark.skipif(
    not native_modules.engine_kernels(), reason="the native engine was not built"
)

VOCABULARY = 900
LISTS = {  # by prefix. Each is over a slice of logits
    prefix: sorted({END, *random.Random(prefix).sample(range(3, VOCABULARY), 300)})
    for prefix in ("<2de> ", "<2fr> ")
}
LOG_REST = 6.0
SENTENCES = [source for source, _ in phrasebook.pairs("test")[:20]]


@cache
def packed():
    sizes = {"vocab_size": VOCABULARY, "d_model": 50, "d_ff": 70}
    model = random_model(**sizes, tied_output=False, output_bias=True)
    model.get_parameter(model.spec.output_bias).data += 3  # which must change nothing
    return model.config, pack(model.spec, model.get_weights())


def engine_with_shortlist(threads=1):
    config, weights = packed()
    model = native_modules.engine.Model(memoryview(weights))
    engine = NativeEngine(model, config, (UNKNOWN, START), threads)
    compiled = {
        prefix: native_modules.engine.Shortlist(model, tokens, LOG_REST)
        for prefix, tokens in LISTS.items()
    }
    engine.shortlist = compiled.get
    return engine


def random_requests(count):
    """For either list, with no extra tokens, a few, or more than a slice; and for no list."""
    rng, requests = random.Random(1), []
    for number in range(count):
        prefix = rng.choice(list(LISTS))
        extra = rng.choices(range(VOCABULARY), k=(0, 5, 700, 0)[number % 4])
        source = rng.choices(LISTS[prefix][1:] if number % 8 == 0 else range(3, VOCABULARY), k=6)
        listed = None if number % 4 == 3 else Shortlisted(prefix, extra)
        search = SearchSettings(beam=rng.choice([1, 3]))
        requests.append(Request(source, 5, search=search, shortlist=listed))
    return requests


def plain_search(engine, request):
    """Python's beam, over those of all the log-probabilities that the shortlist keeps."""

    def options(choice, row):
        log_probs, tokens = np.frombuffer(row, np.float32), choice.allowed or range(VOCABULARY)
        if request.shortlist and not choice.allowed:
            prefix, extra = request.shortlist
            tokens = list({*LISTS[prefix], *request.source, *extra})
            rest = LOG_REST + log_probs.mean()
            log_probs = log_probs - np.logaddexp.reduce([rest, *log_probs[tokens]])
        permitted = set(tokens).difference(choice.banned, (UNKNOWN, START))
        return {token: float(log_probs[token]) for token in permitted}

    beam, stepper = Beam(request), engine.stepper(1)
    stepper.admit([request.source])
    while beam.live:
        last_tokens = [tokens[-1] for _, tokens, _ in beam.live]
        choices = [Choice(draw=partial(options, choice)) for choice in beam.choices()]
        stepper.reorder(beam.advance(stepper.step(last_tokens, choices, 1), ()))
    return beam.finished


@pytest.mark.parametrize("kernels", native_modules.engine_kernels())
def test_a_search_is_that_of_the_listed_and_the_sentences_tokens(kernels, monkeypatch):
    monkeypatch.setenv("DRAGOMAN_ENGINE_KERNELS", kernels)
    engine, requests = engine_with_shortlist(), random_requests(16)
    extras_written = set()
    for request, (found,) in zip(requests, engine.run(requests), strict=True):
        (expected,) = plain_search(engine, request)
        assert found.tokens == expected.tokens
        assert found.log_prob == pytest.approx(expected.log_prob, abs=0.01)
        if request.shortlist:
            extras_written |= set(found.tokens).difference(LISTS[request.shortlist.prefix])
    assert extras_written


def test_results_depend_neither_on_the_batch_nor_on_the_threads():
    requests = random_requests(12)
    alone = [engine_with_shortlist().run([request])[0] for request in requests]
    assert engine_with_shortlist().run(requests) == alone
    assert engine_with_shortlist(threads=3).run(requests[:4]) == alone[:4]


def test_a_pair_of_languages_with_no_shortlist_gets_every_token():
    engine, requests = engine_with_shortlist(), random_requests(3)
    exact = engine.run([request._replace(shortlist=None) for request in requests])
    assert engine.run([r._replace(shortlist=Shortlisted("<2ro> ")) for r in requests]) == exact
    assert engine.run(requests) != exact


def test_forced_tokens_are_scored_among_all():
    engine, forced = engine_with_shortlist(), Request.forced([5, 6], [*range(10, 20)])
    assert engine.run([forced._replace(shortlist=Shortlisted("<2de> "))]) == engine.run([forced])


@pytest.mark.parametrize(
    ("tokens", "log_rest"),
    [([], 0), ([5, 4], 0), ([4, 4], 0), ([-1], 0), ([VOCABULARY], 0), ([4], math.nan)],
)
def test_a_wrong_shortlist_is_refused(tokens, log_rest):
    model = native_modules.engine.Model(memoryview(packed()[1]))
    with pytest.raises(ValueError, match=r"shortlist|token"):
        native_modules.engine.Shortlist(model, tokens, log_rest)


def test_a_wrong_extra_token_is_refused():
    with pytest.raises(ValueError, match="no such token"):
        engine_with_shortlist().run(
            [Request([5], 3, shortlist=Shortlisted("<2de> ", [VOCABULARY]))]
        )


def test_another_models_shortlist_is_refused():
    engine = engine_with_shortlist()
    engine.shortlist = engine_with_shortlist().shortlist
    with pytest.raises(ValueError, match="another model's"):
        engine.run(random_requests(1))


class NoisyStepper:
    """Its logits are noise, plus what `bias` gives for the number of rows that it has had."""

    def __init__(self, size, bias):
        self.size, self.bias, self.rows, self.rng = size, bias, 0, np.random.default_rng(0)

    def step(self, tokens, choices, best):
        for choice in choices:
            logits = self.rng.normal(size=self.size) + self.bias(self.rows)
            choice.draw((logits - np.log(np.exp(logits).sum())).astype(np.float32).tobytes())
            self.rows += 1

    def admit(self, sources):
        pass

    def reorder(self, rows):
        pass


@pytest.fixture
def tokenizers(model):
    return Bundle.load_metadata(model).tokenizers


def find(tokenizers, bias):
    return shortlist_probing.find_shortlist(NoisyStepper(len(tokenizers.target), bias), tokenizers)


def against(tokens, tokenizers):
    return -20 * np.isin(np.arange(len(tokenizers.target)), tokens)


def test_only_bytes_and_starts_of_words_that_are_never_written_are_left_out(tokenizers):
    pieces = tokenizers.target.pieces
    may_go = {
        token
        for token, piece in enumerate(pieces)
        if piece.startswith("<0x") or (piece[0] == "▁" and piece[1:2].isalpha())
    }
    never_written = range(100, 400)
    assert not may_go.issuperset(never_written)
    found = find(tokenizers, lambda _: against(never_written, tokenizers))
    assert set(range(len(pieces))).difference(found.tokens) == may_go.intersection(never_written)
    # The mean of exp(noise) is exp(1/2).
    mean_logit = against(never_written, tokenizers).mean()
    expected = -20 + 0.5 + math.log(len(pieces) - len(found.tokens)) - mean_logit
    assert found.log_rest == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("bias", [0, math.nan])
def test_a_model_that_may_write_anything_or_nothing_has_no_shortlist(tokenizers, bias):
    assert find(tokenizers, lambda _: bias) is None


def test_a_list_that_fails_on_further_sources_is_dropped(tokenizers):
    bias = against(range(100, 400), tokenizers)
    assert find(tokenizers, lambda rows: bias if rows < 1300 else 0) is None


def test_a_list_that_lacks_the_translation_of_some_words_is_dropped(tokenizers):
    """The model writes an unlisted token in one step of a hundred, and only for whole words."""
    pieces, bias = tokenizers.source.pieces, against(range(100, 400), tokenizers)
    translation = 40 * (np.arange(len(pieces)) == 100)

    class Translating(NoisyStepper):
        has_words = False

        def admit(self, sources):
            self.has_words = all(len(pieces[token]) > 4 for source in sources for token in source)

    stepper = Translating(
        len(pieces), lambda rows: bias + translation * (stepper.has_words and rows % 100 == 0)
    )
    assert find(tokenizers, lambda _: bias)
    assert shortlist_probing.find_shortlist(stepper, tokenizers) is None


@pytest.fixture
def copy(model, tmp_path, monkeypatch):
    """A trained model that is to have a shortlist, small as it is."""
    monkeypatch.setattr(shortlist_cache, "_MIN_VOCABULARY", 0)
    return shutil.copytree(model, tmp_path / "copy")


@pytest.fixture
def findings(monkeypatch):
    calls, real = [], shortlist_probing.find_shortlist
    monkeypatch.setattr(
        shortlist_probing, "find_shortlist", lambda *args: calls.append(1) or real(*args)
    )
    return calls


def log_probs(folder, **options):
    translator = Translator.load(folder, engine="native", threads=1)
    return [best.log_prob for (best,) in translator.nbest(SENTENCES, 1, **options)]


@pytest.mark.parametrize("raw", [False, True])
def test_a_trained_model_translates_the_same_with_its_shortlist(copy, model, monkeypatch, raw):
    listed = Translator.load(copy, engine="native").nbest(SENTENCES, 1, raw=raw)
    monkeypatch.undo()
    exact = Translator.load(model, engine="native").nbest(SENTENCES, 1, raw=raw)
    assert [best.text for (best,) in listed] == [best.text for (best,) in exact]
    listed, exact = ([best.confidence for (best,) in results] for results in (listed, exact))
    assert listed != exact
    assert listed == pytest.approx(exact, abs=0.05)


@pytest.mark.filterwarnings("ignore::dragoman.DragomanWarning")
def test_a_first_search_may_copy_with_capitals_and_a_retry_gets_every_token(model, monkeypatch):
    asked = []
    monkeypatch.setattr(NativeStepper, "_shortlisted", lambda _, r: asked.append(r.shortlist))
    Translator.load(model, engine="native").translate("I love {count} cats.")
    first, *retries = asked
    capitalised = Bundle.load_metadata(model).tokenizers.target.encode("Love")
    assert set(capitalised) <= set(first.extra_tokens)
    assert retries
    assert not any(retries)


def test_it_is_found_once_and_again_only_if_its_file_or_the_weights_change(copy, findings):
    expected, path = log_probs(copy), copy / "model.shortlist"
    whole = path.read_bytes()
    assert log_probs(copy) == expected
    assert len(findings) == 1
    for content in (b"", whole[:-4], whole[:-4] + bytes([whole[-4] ^ 1]) + whole[-3:]):
        path.write_bytes(content)
        assert log_probs(copy) == expected
        assert path.read_bytes() == whole
    os.utime(copy / "model.safetensors", (1, 1))
    assert log_probs(copy) == expected
    assert len(findings) == 5


def test_each_pair_gets_its_own_at_its_first_use(copy, findings):
    prefixes = {("en", "zh"): "", ("en", "fr"): "<2fr> ", ("en", "de"): "<2de> "}
    replace(Bundle.load(copy), prefixes=prefixes).save(copy)
    translator = Translator.load(copy, engine="native", to="de")
    translator.score(SENTENCES, SENTENCES)
    assert not findings
    translator.translate(SENTENCES, raw=True)
    assert [path.name for path in copy.glob("*.shortlist")] == ["model-2.shortlist"]


def test_that_a_model_has_none_is_remembered_too(copy, findings, monkeypatch):
    monkeypatch.setattr(shortlist_probing, "_MAX_SHARE", 0)
    assert log_probs(copy) == log_probs(copy)
    assert len(findings) == 1


def test_none_is_sought_where_it_could_not_be_kept(copy, findings, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # as root, any folder can be written
    assert log_probs(copy)
    assert not findings
