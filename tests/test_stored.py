"""What each format version wrote still opens. A folder under stored/ is never edited."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import read_metrics

from dragoman import Translator, train
from dragoman.bundle import FORMAT_VERSION

each_version = pytest.mark.parametrize(
    "stored", [Path(__file__).parent / f"stored/{n}" for n in range(1, FORMAT_VERSION + 1)]
)


@each_version
def test_a_stored_model_translates_as_it_did(stored):
    sources, translations, scores = json.loads((stored / "expected.json").read_bytes()).values()
    translator = Translator.load(stored / "run")
    assert translator.translate(sources, raw=True) == translations
    assert translator.score(sources, translations) == pytest.approx(scores, abs=1e-3)


@each_version
def test_a_stored_checkpoint_resumes(stored, tmp_path, capsys):
    out = shutil.copytree(stored / "run", tmp_path / "run")
    train(stored / "pairs.tsv", out=out, config=stored / "config.toml")
    assert "Resuming from step 75." in capsys.readouterr().err
    assert [record["step"] for record in read_metrics(out) if "valid_bleu" in record] == [70, 80]
