import json
import shutil
import subprocess
import sys

import pytest

from dragoman import DragomanError
from dragoman.spec.bundle import Bundle


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


def test_saving_what_was_loaded_gives_the_same_files(model, tmp_path):
    Bundle.load(model).save(tmp_path)
    assert len(list(tmp_path.iterdir())) == 3
    for path in tmp_path.iterdir():
        assert path.read_bytes() == (model / path.name).read_bytes()
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1


def test_a_model_opens_without_torch(model):
    code = "import sys, dragoman.cli as c; c.main(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, "info", model], check=True)


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.model", "config.json"])
def test_a_cut_altered_or_missing_file_is_named(copy, name):
    whole = (copy / name).read_bytes()
    places = [0, 9, 30, 150, len(whole) // 2, len(whole) - 3]
    damaged = [whole[:place] for place in places]
    damaged += [whole[:p] + bytes([whole[p] ^ 0x81]) + whole[p + 1 :] for p in places]
    for content in [*damaged, None]:
        (copy / name).unlink()
        if content is not None:
            (copy / name).write_bytes(content)
        with pytest.raises(DragomanError, match=name):
            Bundle.load(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(format_version=99, novelty=1), "format version 99.*Upgrade dragoman"),
        (lambda c: c.pop("format_version"), "no format_version"),
        (lambda c: c.update(langauges=None), "'langauges'. Did you mean 'languages'"),
        (lambda c: c.update(languages="en"), "languages must be"),
        (lambda c: c.update(longest_source=0), "longest_source must be"),
        (lambda c: c.update(extra_characters=1), "extra_characters must be"),
        (lambda c: c.pop("model"), "must be a table"),
        (lambda c: c["model"].update(haeds=2), "'haeds'. Did you mean 'heads'"),
        (lambda c: c["model"].update(heads="2"), "heads is '2', but must be a whole number"),
        (lambda c: c["model"].update(d_model=16_000), "doesn't fit the settings"),
    ],
)
def test_an_edited_config_is_refused_by_name(copy, change, message):
    config = json.loads((copy / "config.json").read_text())
    change(config)
    (copy / "config.json").write_text(json.dumps(config))
    with pytest.raises(DragomanError, match=message):
        Bundle.load(copy)
