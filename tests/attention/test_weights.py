import json
import math
import random
import re

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import font_manager
from matplotlib.image import imread
from support.helpers import CPU, VARIANTS, random_model, random_sentences
from support.paths import STORED
from torch.testing import assert_close

from dragoman import DragomanError, Translator
from dragoman.runtime.cross_attention import HypothesisAttention
from dragoman.runtime.engines.pytorch import TorchEngine, teacher_forced
from dragoman.text.sentences import word_spans
from dragoman.translating.placing.word_alignment import align


@pytest.mark.parametrize("variant", VARIANTS)
@torch.no_grad()
def test_the_weights_give_each_blocks_own_output(variant):
    """With heads this wide, the model itself runs the fused kernel where there is one."""
    model, chance = random_model(**VARIANTS[variant] | {"d_k": 16, "d_v": 16}), random.Random(0)
    source, target, _ = teacher_forced(*(random_sentences(chance, 6) for _ in range(2)), CPU)
    seen = model.record_attention(source, target)
    assert len(seen) == 2 + (1 if model.config.ssru else 2) * 3
    for name, (weights, values, output) in seen.items():
        layout = source.layout if name.startswith("encoder") else target.layout
        expected = model.get_submodule(name).w_o(layout.join_heads(weights @ values))
        assert_close(output, expected, atol=1e-4, rtol=1e-4)
    assert not any(module._forward_hooks for module in model.modules())


def test_a_pair_has_the_same_weights_alone_and_in_a_batch():
    engine, chance = TorchEngine(random_model()), random.Random(0)
    sources, targets = (random_sentences(chance, 5) for _ in range(2))
    for pair, weights in engine.attention(sources, targets):
        ((_, alone),) = engine.attention([sources[pair]], [targets[pair]])
        s, t = len(sources[pair]) + 1, len(targets[pair]) + 1
        shapes = {"encoder": (2, 2, s, s), "decoder": (3, 2, t, t), "cross": (3, 2, t, s)}
        assert {kind: array.shape for kind, array in weights.items()} == shapes
        assert all(np.allclose(weights[kind], alone[kind], atol=1e-5) for kind in shapes)


def test_the_weights_are_labelled_and_a_target_can_be_forced(translator):
    attention = translator.attention("I love cats.")
    assert attention.translation == translator.translate("I love cats.")
    assert "".join(attention.source_tokens) == "Ilovecats.</s>"
    forced = translator.attention("I love cats.", "茶 é")
    assert (forced.translation, forced.target_tokens[-3:]) == ("茶 é", ["…", "é", "</s>"])
    for kind in ("cross", "encoder", "decoder"):
        weights = getattr(forced, kind)
        assert weights.shape[2:] == tuple(map(len, forced.labels(kind)))
        assert np.allclose(weights.sum(-1), 1, atol=1e-5)
    assert not np.triu(forced.decoder, 1).any()
    assert forced.labels("decoder")[1] == ["<s>", *forced.target_tokens[:-1]]


@pytest.mark.filterwarnings("ignore::dragoman.DragomanWarning")
@pytest.mark.parametrize(
    "text", ["He needs <b>tea</b>.", "He needs {drink}.", "HE NEEDS TEA.", "He needs tea. We eat."]
)
def test_the_translation_is_translates_own_and_the_rows_spell_it(translator, text):
    attention = translator.attention(text)
    assert attention.translation == translator.translate(text)
    assert "<b>" not in "".join(attention.source_tokens)
    assert attention.notes
    for shown in (attention, translator.attention(text, attention.translation)):
        rows = re.sub("[␣… ]", "", "".join(shown.target_tokens[:-1]))
        assert rows.lower() == re.sub("</?b>| ", "", attention.translation).lower()


def test_a_targets_unknown_characters_are_its_own():
    translator = Translator.load(STORED / "2/t5", engine="torch")
    assert "Ж" in translator.attention("Ω cats", "Ж tea").target_tokens


def test_a_pdf_has_truetype_fonts_and_a_png_the_resolution_asked_for(translator, tmp_path):
    attention = translator.attention("I love cats.", "tea")
    attention.save(tmp_path / "a.pdf", head=1)
    assert b"Type3" not in (tmp_path / "a.pdf").read_bytes()
    for dpi in (100, 300):
        attention.save(tmp_path / f"{dpi}.png", head=1, dpi=dpi)
    small, large = (imread(tmp_path / f"{dpi}.png").shape[1] for dpi in (100, 300))
    assert large == pytest.approx(3 * small, abs=3)


def test_words_are_aligned_through_their_tokens():
    source, target = [" ﬁne", " ca", "ts", "."], [" ", "好猫", "", "", "咪", " ok"]
    attention = HypothesisAttention(
        np.eye(4, dtype="f")[[0, 0, 1, 2, 2, 3, 3]].tobytes(), 7, 4, 0, 4
    )
    links = align(attention, "fine  cats.", source, "好猫咪 ok", target)
    assert np.argmax(links, axis=1).tolist() == [0, 0, 1, 2]


@pytest.mark.filterwarnings("ignore::dragoman.DragomanWarning")
@settings(max_examples=20)
@given(st.text(st.sampled_from("I love cats. tea。猫\n\t½é▁"), max_size=40))
def test_every_target_word_has_one_link_to_a_source_word(translator, text):
    (best,) = translator.nbest([text], 1, beam=1, align=True)[0]
    assert [target for _, target in best.alignment] == list(range(len(word_spans(best.text))))
    assert all(0 <= source < len(word_spans(text)) for source, _ in best.alignment)


def test_translate_json_gives_alignments_and_each_sentences_confidence(cli, model, tmp_path):
    (tmp_path / "in").write_text("He needs tea. We hate eggs.\n\nTea he hate sat.\n")
    status, out, _ = cli("translate", model, tmp_path / "in", "--json")
    two, blank, odd = map(json.loads, out.splitlines())
    assert (status, blank["line"], blank["text"], blank["alignment"]) == (0, 2, "", "")
    assert [sentence["source"] for sentence in two["sentences"]] == [
        "He needs tea.",
        "We hate eggs.",
    ]
    assert "".join(sentence["text"] for sentence in two["sentences"]) == two["text"]
    links = {int(t): int(s) for s, t in re.findall(r"(\d+)-(\d+)", two["alignment"])}
    assert (links[two["text"].index("茶")], links[two["text"].index("鸡")]) == (2, 5)
    assert 0 < odd["confidence"] < two["confidence"] < 1


def test_confidence_is_the_mean_probability_of_a_token(model):
    translator = Translator.load(model, engine="torch")
    (best,) = translator.nbest(["He needs tea."], 1)[0]
    tokens = len(translator.attention("He needs tea.").target_tokens)
    assert (best.confidence, best.alignment) == (
        pytest.approx(math.exp(best.log_prob / tokens)),
        None,
    )


@pytest.mark.filterwarnings("ignore::dragoman.DragomanWarning")
def test_an_imported_models_prefix_is_shown_but_not_aligned():
    translator = Translator.load(STORED / "2/t5", engine="torch")
    assert "translate" in "".join(translator.attention("cats", "tea").source_tokens)
    (best,) = translator.nbest(["cats"], 1, beam=1, align=True)[0]
    assert {source for source, _ in best.alignment} == {0}


@pytest.mark.parametrize("suffix", ["png", "SVG", "pdf"])
def test_figures_are_written_and_dollars_are_text(cli, model, tmp_path, suffix):
    out = tmp_path / f"figure.{suffix}"
    assert cli("attention", model, "I love $^$", "--target", "$_^$", "--out", out) == (
        0,
        "$_^$\n",
        "",
    )
    assert suffix.lower().encode() in out.read_bytes()[:200].lower()


@pytest.mark.filterwarnings("error")  # matplotlib only warns of a missing glyph
def test_chinese_is_drawn_or_the_missing_font_is_named(translator, tmp_path, monkeypatch):
    attention, out = translator.attention("I love cats."), tmp_path / "figure.png"
    with monkeypatch.context() as patch, pytest.raises(DragomanError, match="Noto Sans CJK"):
        patch.setattr(font_manager, "findSystemFonts", list)
        attention.save(out)
    assert not list(tmp_path.iterdir())
    if not any(re.search("(?i)cjk|wqy", file) for file in font_manager.findSystemFonts()):
        pytest.skip("no Chinese font is installed")
    attention.save(out, layer=1, head=2)
    assert out.exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "the sentence is blank"),
        (["a", "--target", ""], "the target is blank"),
        (["q " * 300], "Give one of 1 to 256 tokens"),
        (["a", "--layer", "2"], "layer is 2, but must be from 1 to 1"),
        (["a", "--head", "0"], "head is 0"),
        (["a", "--out", "page.txt"], "End it in .html or .png"),
    ],
)
def test_bad_requests_get_one_line(cli, model, tmp_path, arguments, cause):
    status, _, error = cli("attention", model, "--out", tmp_path / "page.html", *arguments)
    assert (status, cause in error.splitlines()[-1], list(tmp_path.iterdir())) == (1, True, [])


@pytest.mark.filterwarnings("ignore::dragoman.DragomanWarning")
@pytest.mark.parametrize(
    "text",
    ["Österreich", "“naïve” – cats", "O\u0308l ｔｅａ", "Łódź Ж tea", "<b>Öl</b>", "ÖL IS TEA"],
)
def test_labels_have_the_texts_own_letters_on_both_sides(text):
    attention = Translator.load(STORED / "2/t5", engine="torch").attention(text, text)
    source = attention.source_tokens[len(attention.prefix_places) :]
    for labels in (source, attention.target_tokens):
        assert re.sub("[␣… ]", "", "".join(labels[:-1])) == re.sub("</?b>| ", "", text)
