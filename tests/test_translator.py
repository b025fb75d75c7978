import itertools
import math
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.helpers import random_model

from dragoman import DragomanError, DragomanWarning, Translator
from dragoman.data.datasets import phrasebook
from dragoman.spec.bundle import Bundle
from dragoman.text.tokenizers.tokenizer import END, Tokenizer
from dragoman.text.tokenizers.tokenizer_pair import TokenizerPair
from dragoman.translating.decoding.decoder import Decoder
from dragoman.translating.options import Options

SOURCES, TARGETS = map(list, zip(*phrasebook.pairs("test")[:40], strict=True))


def obsessed(folder, token, engine="auto"):
    """A model that would write `token` for ever, or else a space, if it could."""
    tokenizer = Tokenizer.learn(["A dog runs."], 300)
    model = random_model(vocab_size=len(tokenizer))
    weights = model.get_weights()
    weights["embedding"][:, 0] = 0
    weights["embedding"][tokenizer.encode(" ")[0], 0] = 4
    weights["embedding"][token, 0] = 5
    weights["decoder.2.residuals.2.norm.bias"][0] = 10
    Bundle(model.config, TokenizerPair(tokenizer, tokenizer), None, 20, weights, {"step": 0}).save(
        folder
    )
    return Translator.load(folder, engine=engine)


def test_a_trained_model_translates_sentences_that_it_never_saw(translator):
    translations = translator.translate(SOURCES)
    assert sum(ours == theirs for ours, theirs in zip(translations, TARGETS, strict=True)) >= 36
    assert translator.languages == ("en", "zh")


def test_a_string_gives_a_string_and_any_iterable_a_list(translator):
    assert translator.translate(iter(["I love cats."])) == [translator.translate("I love cats.")]
    assert translator.translate([]) == []


def test_blank_lines_come_back_as_they_are(translator):
    blanks = ["", " ", "\t \u3000", "\n"]
    assert translator.translate(blanks) == translator.translate(blanks, raw=True) == blanks


@pytest.mark.filterwarnings("ignore::dragoman.DragomanWarning")
@pytest.mark.parametrize("token", [END, 3 + ord("\n"), 3 + ord("\r"), 3 + ord("\0")])
@pytest.mark.parametrize("options", [{}, {"raw": True}, {"beam": 1}])
@pytest.mark.parametrize("engine", ["auto", "torch"])
def test_any_other_line_gives_one_line_that_is_not_blank(tmp_path, token, options, engine):
    text = obsessed(tmp_path, token, engine).translate("A dog.", **options)
    assert text.strip() not in ("", "A dog.")
    assert text.splitlines() == [text]


@pytest.mark.filterwarnings("ignore::dragoman.DragomanWarning")
@settings(max_examples=25)
@given(st.text(max_size=30))
def test_lines_and_blanks_survive_any_text(translator, text):
    def filled(text):
        return [bool(line.strip()) for line in text.split("\n")]

    assert filled(translator.translate(text, beam=1)) == filled(text)


def test_a_sentence_translates_alike_alone_in_a_batch_and_among_threads(translator):
    together = translator.translate(SOURCES)
    assert [translator.translate(source) for source in SOURCES] == together
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translator.translate, SOURCES)) == together


def test_every_sentence_of_a_line_is_translated_unless_raw(translator):
    sentences = ["I love cats.", "He needs tea.", "We hate eggs."]
    expected = "".join(translator.translate(sentences))
    assert translator.translate(" ".join(sentences)) == expected
    assert translator.translate(" ".join(sentences), raw=True) != expected


@pytest.mark.parametrize("raw", [False, True])
def test_long_input_is_translated_in_pieces_and_none_is_lost(translator, monkeypatch, raw):
    endings = ("".join(letters) for letters in product("aehost", repeat=5))
    words = " ".join(f"cats{ending}" for ending in islice(endings, 5000 if raw else 80))
    (model,), runs = translator.models, []
    run = model.run

    def noting(requests, *rest):
        runs.append([translator.tokenizer.decode(request.source).strip() for request in requests])
        return run(requests, *rest)

    monkeypatch.setattr(model, "run", noting)
    with pytest.warns(DragomanWarning) as caught:
        assert translator.translate(words, beam=1, raw=raw).strip()
    assert any("translated in pieces" in str(warning.message) for warning in caught)
    assert len(runs[0]) > 10
    assert " ".join(runs[0]) == words


def test_an_output_that_hits_the_papers_length_limit_is_reported(tmp_path):
    model = obsessed(tmp_path, 3 + ord("x"))
    limit = len(Bundle.load(tmp_path).tokenizers.source.encode("A dog.")) + 50
    with pytest.warns(DragomanWarning, match="length limit"):
        assert model.translate("A dog.", raw=True, beam=1) == "x" * limit


def test_nbest_is_ranked_and_agrees_with_translate_and_score(model):
    translator = Translator.load(model, engine="torch")
    (best,) = translator.nbest(["He needs tea."], 6)
    assert len(best) == 6
    assert [result.score for result in best] == sorted(
        (result.score for result in best), reverse=True
    )
    assert best[0].text == translator.translate("He needs tea.")


def test_a_translation_has_the_log_probability_that_forcing_its_tokens_gives(model):
    translator = Translator.load(model, engine="torch")
    decoder = Decoder(translator.route().pipeline.models[0], translator.models[0])
    sources = list(map(translator.tokenizer.encode, SOURCES))
    found = decoder.run([decoder.search_request(ids, Options(raw=True)) for ids in sources])
    tokens = [list(best.tokens) for (best,) in found]
    translations = [result for (result,) in translator.nbest(SOURCES, 1, raw=True)]
    texts = [result.text for result in translations]
    assert texts == [translator.tokenizer.decode(ids).strip() for ids in tokens]

    forced = decoder.engine.float32_engine.force(sources, tokens)
    assert [result.log_prob for result in translations] == pytest.approx(forced, abs=1e-3)
    expected = decoder.engine.float32_engine.force(
        sources, list(map(translator.tokenizer.encode, texts))
    )
    assert translator.score(SOURCES, texts) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.translate(b"Hund"), "the text is bytes, not a string. Decode it first"),
        (lambda t: t.translate(["Hund", b"Hund"]), "text 2 is bytes"),
        (lambda t: t.translate(None), "the text is None, not a string"),
        (lambda t: t.translate([float("nan")]), "text 1 is nan, not a string"),
        (lambda t: t.score(["a"], [7]), "text 1 is 7"),
        (lambda t: t.nbest("Hund", 2), "not one string"),
        (lambda t: t.translate("a", to=7), "7 is no language"),
        (lambda t: t.translate_document("a", "a.txt"), "content is a string"),
    ],
)
def test_what_is_not_text_is_refused_clearly(translator, call, message):
    with pytest.raises(DragomanError, match=message):
        call(translator)


@pytest.mark.parametrize("kind", ["glossary", "memory"])
@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ({"dog": None}, "translation of 'dog' is None, not a string"),
        ({None: "Hund"}, "key 1 of the .* is None"),
        ({"dog": "H\ud800"}, "translation of 'dog' holds a lone surrogate"),
        ([None], "cannot be None"),
        ([("dog", "Hund")], "Give a file's name, or a dict"),
        (7, "cannot be 7"),
    ],
)
def test_terms_that_are_not_text_are_refused_clearly(model, kind, pairs, message):
    with pytest.raises(DragomanError, match=message):
        Translator.load(model, **{kind: pairs})


def test_a_list_of_folders_is_read_when_it_is_needed_and_a_swapped_one_is_refused(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "copy")
    translator = Translator.load([folder])
    (loaded,) = translator.models
    assert not loaded.is_open
    assert translator.translate("He needs tea.") == "他需要茶。"
    loaded.close()
    assert translator.translate("He needs tea.") == "他需要茶。"

    loaded.close()
    (folder / "config.json").write_text((folder / "config.json").read_text().replace("zh", "ja"))
    with pytest.raises(DragomanError, match="has been changed or removed"):
        translator.translate("He needs tea.")


def test_nbest_of_several_sentences_is_the_best_of_all_combinations(translator):
    sentences = ["I love cats.", "He needs tea.", "We hate eggs."]
    every = itertools.product(*translator.nbest(sentences, 4))
    expected = sorted(every, key=lambda chosen: -sum(result.score for result in chosen))[:4]
    (found,) = translator.nbest([" ".join(sentences)], 4)
    assert [result.text for result in found] == [
        "".join(result.text for result in c) for c in expected
    ]


def test_a_pair_too_long_to_score_keeps_its_place(translator):
    with pytest.warns(DragomanWarning, match="1 pair longer than 1,024 tokens"):
        long, short = translator.score(["q " * 500_000, "a"], ["b", "b"])
    assert math.isnan(long)
    assert [short] == translator.score(["a"], ["b"])


def test_score_prefers_the_right_translation(translator):
    right, wrong = translator.score(SOURCES, TARGETS), translator.score(SOURCES, TARGETS[::-1])
    assert all(0 > good > bad for good, bad in zip(right, wrong, strict=True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.translate(["a"], beam=0), "beam is 0"),
        (lambda t: t.translate(["a"], alpha=float("nan")), "alpha is nan"),
        (lambda t: t.nbest(["a"], 1000), "nbest is 1000"),
        (lambda t: t.translate(["a", "\ud800"]), "text 2 holds a lone surrogate"),
        (lambda t: t.score(["a"], []), "1 source but 0 targets"),
    ],
)
def test_bad_arguments_are_named(translator, call, message):
    with pytest.raises(DragomanError, match=message):
        call(translator)


@pytest.mark.parametrize("engine", ["auto", "torch"])
def test_a_model_of_nans_is_an_error_and_not_a_hang(model, tmp_path, engine):
    bundle = Bundle.load(model)
    weights = {name: array * float("nan") for name, array in bundle.weights.items()}
    replace(bundle, weights=weights).save(tmp_path)
    with pytest.raises(DragomanError, match="not numbers"):
        Translator.load(tmp_path, engine=engine).translate("I love cats.")
