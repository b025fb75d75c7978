import math
import shutil
import time
from itertools import chain, repeat

import pytest
from support.helpers import MICRO, contents, read_metrics, write_corpus

from dragoman import DragomanError, DragomanWarning, Translator, train
from dragoman.data.datasets import phrasebook
from dragoman.spec.bundle import Bundle
from dragoman.training.loop.gradients import Gradients
from dragoman.training.loop.validation import Validation
from dragoman.training.run_folder import RunFolder


def config(**training):
    return {"model": MICRO, "training": training}


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def validations(folder):
    return [record for record in read_metrics(folder) if "valid_bleu" in record]


def test_a_finished_run_leaves_its_model_and_records_and_no_bulk(model):
    cache = {"model.int8"}  # there if another test has translated with the model
    files = {str(path) for path in contents(model) if path.parts[0] != "tensorboard"}
    assert files - cache == {
        *("config.json", "model.safetensors", "tokenizer.model"),
        *("metrics.jsonl", "learning-curve.png", "training.toml", "training-state/run.json"),
    }
    assert (model / "learning-curve.png").read_bytes().startswith(b"\x89PNG")
    losses = [record["loss"] for record in read_metrics(model) if "loss" in record]
    assert losses[-1] < losses[0] / 2


MANY_CHARACTERS = [
    (f"w{n}", "".join(chr(0x4E00 + 20 * n + i) for i in range(20))) for n in range(250)
]


@pytest.mark.parametrize("pairs", [None, MANY_CHARACTERS], ids=["phrases", "5,000 characters"])
def test_the_resolved_config_repeats_the_run(out, tmp_path, pairs):
    corpus = write_corpus(tmp_path, pairs)
    train(*corpus, out=out, steps=6, seed=7, config=config())
    again = train(*corpus, out=tmp_path / "again", config=out / "training.toml")
    reseeded = train(*corpus, out=tmp_path / "other", config=out / "training.toml", seed=8)
    weights = [(folder / "model.safetensors").read_bytes() for folder in (out, again, reseeded)]
    assert weights[0] == weights[1] != weights[2]


def test_an_epoch_budget_sees_each_token_that_often(corpus, out):
    valid = write_corpus(out.parent, phrasebook.pairs("valid")[:5], "valid")
    train(*corpus, out=out, valid=valid, epochs=3, config=config())
    tokenizer = Bundle.load(out).tokenizers.target
    tokens = sum(len(tokenizer.encode(t)) + 1 for t in corpus[1].read_text("utf-8").splitlines())
    assert read_metrics(out)[-1].items() >= {"epoch": 3, "tokens": 3 * tokens}.items()


def test_a_time_budget_covers_set_up_and_the_rate_decays_to_fit(corpus, out, monkeypatch):
    now = [0.0]
    hiccups = chain([8, 0.5, 8], repeat(0.5))

    def taking(seconds, function):
        def slow(*arguments):
            now[0] += next(seconds)
            return function(*arguments)

        return slow

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(RunFolder, "begin", taking(repeat(15), RunFolder.begin))
    monkeypatch.setattr(Gradients, "compute", taking(hiccups, Gradients.compute))
    monkeypatch.setattr(Validation, "run", taking(repeat(3), Validation.run))
    train(
        *corpus,
        out=out,
        minutes=1,
        config=config(warmup_steps=2, validate_every=20, batch_tokens=40),
    )
    assert 55 < now[0] <= 60
    rates = [record["rate"] for record in read_metrics(out) if "rate" in record]
    assert len(rates) > 20
    assert rates[-1] < 0.05 * max(rates)
    assert "valid_bleu" in read_metrics(out)[-1]


def test_a_time_budget_that_set_up_spends_is_reported(corpus, out):
    with pytest.warns(DragomanWarning, match="only one step"):
        train(*corpus, out=out, minutes=1e-6, config=config())
    assert Bundle.load(out).notes["step"] == 1


def scripted(monkeypatch, scores, losses=()):
    """Validation gives these BLEU scores and losses, and then a BLEU of 0 and a loss of 1."""
    scores, losses = iter(scores), iter(losses)

    def run(*_):
        return {
            "valid_loss": next(losses, 1.0),
            "valid_bleu": next(scores, 0.0),
            "sample": ["a", "b"],
        }

    monkeypatch.setattr(Validation, "run", run)


def test_with_no_budget_it_cools_down_and_stops_and_keeps_the_best(corpus, out, monkeypatch):
    scripted(monkeypatch, [5.0, 9.0, 8.0, 20.0, 19.0, 18.0])
    train(*corpus, out=out, config=config(validate_every=5, patience=2, warmup_steps=1))
    assert [record["step"] for record in validations(out)] == [5, 10, 15, 20, 25, 30, 35, 39]
    assert Bundle.load(out).notes["step"] == 20
    rates = [record["rate"] for record in read_metrics(out) if "rate" in record]
    assert rates[29] == max(rates) > 5 * rates[-1]


def test_the_final_model_averages_the_last_checkpoints(corpus, out, monkeypatch):
    saved, save = {}, RunFolder.save_snapshot

    def spy(self, step, weights):
        saved[step] = weights["embedding"].copy()
        save(self, step, weights)

    monkeypatch.setattr(RunFolder, "save_snapshot", spy)
    scripted(monkeypatch, [1.0, 2.0, 3.0, 4.0, 5.0])
    train(
        *corpus,
        out=out,
        preset="base",
        steps=8,
        config=config(validate_every=2, average_last=3, warmup_steps=4),
    )
    bundle = Bundle.load(out)
    assert bundle.notes["averaged"] == 3
    assert bundle.weights["embedding"] == pytest.approx((saved[4] + saved[6] + saved[8]) / 3)


def test_a_nan_loss_stops_the_run_and_keeps_the_last_good_model(corpus, out, monkeypatch):
    compute, calls = Gradients.compute, []

    def poisoned(gradients, *arguments):
        calls.append(1)
        if len(calls) == 6:
            gradients.model.embedding.data[5, 0] = math.nan
        return compute(gradients, *arguments)

    monkeypatch.setattr(Gradients, "compute", poisoned)
    with pytest.raises(DragomanError, match=r"NaN .* after step 5"):
        train(*corpus, out=out, steps=20, config=config(validate_every=4))
    assert Bundle.load(out).notes["step"] == 4
    assert math.isfinite(Translator.load(out).score(["a"], ["b"])[0])


def test_fine_tuning_starts_a_new_schedule_and_really_learns(model, tmp_path):
    def reworded(split):
        return [(en, zh.replace("。", "啦！")) for en, zh in phrasebook.pairs(split)[:400]]

    before = contents(model)
    tuned = train(
        *write_corpus(tmp_path, reworded("train")),
        out=tmp_path / "tuned",
        from_model=model,
        steps=150,
    )
    assert Translator.load(tuned).translate("He needs tea.") == "他需要茶啦！"
    first, *_, last = validations(tuned)
    assert (first["step"], last["step"]) == (0, 150)
    assert 20 < first["valid_bleu"] < 90 < last["valid_bleu"]
    assert contents(model) == before


def test_fine_tuning_adds_to_the_characters_that_a_model_can_read(model, tmp_path):
    for name, sign in (("first", "€"), ("second", "ř")):
        pairs = [(f"{en} {sign}", f"{zh}¥") for en, zh in phrasebook.pairs("train")[:40]]
        model = train(pairs, out=tmp_path / name, from_model=model, steps=1)
    source = Bundle.load(model).tokenizers.source
    assert [source.can_read(text) for text in ("He", "€", "ř", "¥")] == [True, True, True, False]


def test_fine_tuning_keeps_its_start_only_if_nothing_improves(model, corpus, tmp_path, monkeypatch):
    scripted(monkeypatch, [50.0, 40.0, 45.0], [2.0, 1.5, 1.6])
    assert (
        Bundle.load(train(*corpus, out=tmp_path / "a", from_model=model, steps=2)).notes["step"]
        == 2
    )
    scripted(monkeypatch, [50.0, 40.0, 45.0], [2.0, 2.5, 2.6])
    with pytest.warns(DragomanWarning, match="left unchanged"):
        assert (
            Bundle.load(train(*corpus, out=tmp_path / "b", from_model=model, steps=2)).notes["step"]
            == 0
        )


@pytest.mark.parametrize("arguments", [{"preset": "base"}, {"config": {"model": {"d_ff": 7}}}])
def test_fine_tuning_refuses_another_shape(model, corpus, out, arguments):
    with pytest.raises(DragomanError, match="--from"):
        train(*corpus, out=out, from_model=model, steps=1, **arguments)


@pytest.mark.parametrize("precision", ["float32", "int16", "int8", "bfloat16", "float16"])
@pytest.mark.parametrize(
    "pairs",
    [
        phrasebook.pairs("train")[:2],
        phrasebook.pairs("train")[:40],
        MANY_CHARACTERS,
    ],
    ids=["2 pairs", "40 pairs", "5,000 characters"],
)
def test_any_small_corpus_trains(tmp_path, out, pairs, precision):
    train(*write_corpus(tmp_path, pairs), out=out, steps=3, config=config(precision=precision))
    assert [math.isfinite(record["valid_loss"]) for record in validations(out)] == [True] * 2


def test_a_finished_run_is_left_as_it_is(corpus, out, capsys):
    before = contents(train(*corpus, out=out, steps=2, config=config()))
    assert contents(train(*corpus, out=out, steps=2, config=config())) == before
    assert "already finished" in capsys.readouterr().err


def test_another_run_is_never_overwritten(corpus, out, tmp_path):
    before = contents(train(*corpus, out=out, steps=2, config=config()))
    with pytest.raises(DragomanError, match="another run, which differs in: seed"):
        train(*corpus, out=out, steps=2, seed=2, config=config())
    write_corpus(tmp_path, phrasebook.pairs("train")[1:201])
    with pytest.raises(DragomanError, match="another run, which differs in: corpus"):
        train(*corpus, out=out, steps=2, config=config())
    assert contents(out) == before


def test_other_files_are_never_overwritten(corpus, model, tmp_path):
    shutil.copytree(model, tmp_path / "bare", ignore=shutil.ignore_patterns("training-state"))
    before = contents(tmp_path)
    for out in (tmp_path, tmp_path / "bare", corpus[0]):
        with pytest.raises(DragomanError, match=r"already holds other files|is a file"):
            train(*corpus, out=out, steps=1)
    assert contents(tmp_path) == before


def test_a_run_in_progress_is_not_joined(corpus, out):
    with RunFolder(out).claimed():
        with pytest.raises(DragomanError, match="run in progress"):
            train(*corpus, out=out, steps=1)
        assert (out / "training-state").is_dir()


@pytest.mark.parametrize(
    "arguments",
    [
        {"valid": "missing.tsv"},
        {"config": config(max_length=1)},
        {"device": "tpu"},
        {"config": {"model": {"d_model": 16_384, "encoder_layers": 50}}},
    ],
)
def test_a_refused_run_leaves_no_folder(corpus, out, arguments):
    with pytest.raises(DragomanError):
        train(*corpus, out=out, steps=1, **arguments)
    assert not out.exists()


@pytest.mark.large
def test_it_learns_multi30k(data, out, cli):
    status, _, _ = cli("train", "multi30k:en-de", "--out", out, "--preset", "tiny", "--epochs", 1)
    assert status == 0
    status, printed, _ = cli("evaluate", out, "multi30k:en-de")
    assert "multi30k:en-de:test: 1,000 pairs" in printed
    assert float(printed.split("BLEU")[1].split()[0]) > 15
