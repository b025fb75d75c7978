"""What each format version wrote still opens. A folder under stored/ is never edited."""

import json
import shutil

import pytest
from support.helpers import read_metrics
from support.paths import STORED

from dragoman import Translator, paper, train
from dragoman.spec.bundle import FORMAT_VERSION, Bundle


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    return shutil.copytree(STORED / f"{request.param}", tmp_path / "stored")


@pytest.mark.parametrize(("engine", "tolerance"), [("auto", 0.2), ("torch", 1e-3)])
def test_a_stored_model_translates_as_it_did(stored, engine, tolerance):
    sources, translations, scores = json.loads((stored / "expected.json").read_bytes()).values()
    translator = Translator.load(stored / "run", engine=engine)
    assert translator.translate(sources, raw=True) == translations
    assert translator.score(sources, translations) == pytest.approx(scores, abs=tolerance)


@pytest.mark.parametrize("base_model", [None, "a checksum"])
def test_a_stored_model_is_given_any_character_if_it_was_fine_tuned(tmp_path, base_model):
    folder = shutil.copytree(STORED / "3/run", tmp_path / "run")
    run = json.loads((path := folder / "training-state/run.json").read_bytes())
    run["identity"]["from"] = base_model
    path.write_text(json.dumps(run))
    assert Bundle.load(folder).tokenizers.source.can_read("привет") == bool(base_model)


def test_a_stored_t5_scores_as_it_did():
    translator = Translator.load(STORED / "2/t5", engine="torch")
    texts = ["I love cats.", "He will buy tea today."]
    assert translator.score(texts, texts[::-1]) == pytest.approx([-76.3782, -34.9861], abs=1e-3)


def test_a_stored_model_keeps_its_second_pair():
    translator = Translator.load(STORED / "3/run", engine="torch")
    assert translator.score(["他"], ["He"], to="en") == pytest.approx([-18.6827], abs=1e-3)


def test_a_stored_model_of_a_users_class_scores_as_it_did():
    class Mine(paper.Transformer):
        pass

    translator = Translator.load(STORED / "3/own", model=Mine)
    assert translator.score(["I love cats."], ["她讨厌猫。"]) == pytest.approx([-7.5876], abs=1e-3)


def test_a_stored_parser_parses_as_it_did(tmp_path):
    folder = shutil.copytree(STORED / "2/parser", tmp_path / "parser")
    tree = "(ROOT (S (NP (DT a) (JJ red) (NN cat)) (VP (VBZ sees) (NP (DT the) (NN dog))) (. .)))"
    assert Translator.load(folder).parse(["a red cat sees the dog."]) == [tree]


def test_a_stored_checkpoint_resumes(stored, capsys):
    out, start = stored / "run", stored / "imported" if (stored / "imported").exists() else None
    also, config = list(stored.glob("back.tsv")), stored / "config.toml"
    train(stored / "pairs.tsv", also=also, out=out, config=config, from_model=start)
    assert "Resuming from step 75." in capsys.readouterr().err
    validated = [record["step"] for record in read_metrics(out) if "valid_bleu" in record]
    assert validated == ([0] if start else []) + [70, 80]
