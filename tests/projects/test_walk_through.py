"""The commands of the guide to projects, as they stand, with a small model on a hub on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hubs import hub
from pretrained import save_t5

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_the_walk_through_does_what_it_says(tmp_path):
    tasks = {f"translation_en_to_{to}": {"prefix": f"translate {to}: "} for to in ("de", "fr")}
    save_t5(tmp_path / "t5", task_specific_params=tasks)
    app = shutil.copytree(ROOT / "examples/app", tmp_path / "app")
    page = (ROOT / "docs/guides/projects.md").read_text("utf-8")
    blocks = [
        "\n".join(re.findall(r"^\$ (.*)", block, re.M))
        for block in re.findall(r"```console\n(.*?)```", page, re.S)
    ]
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    with hub({"google-t5/t5-small": tmp_path / "t5"}, tmp_path / "cache") as (variables, _):
        options = {"cwd": app, "env": os.environ | variables | path, "capture_output": True}
        runs = [subprocess.run(["bash", "-ec", one], text=True, **options) for one in blocks]
    assert [run.stderr for run in runs if run.returncode] == []
    first, _, update, flow, adapted = runs

    assert "6 files: 4 written, 2 copied." in first.stderr
    assert "6 files: 4 written, 2 unchanged. 4 new segments." in update.stderr
    assert "was corrected to “Deine 5 GB sind belegt.”" in (app / "review.html").read_text("utf-8")
    assert flow.stdout == "Deine 10 GB sind belegt.\n"
    assert "3 files: 3 unchanged." in adapted.stderr
    strings = json.loads((app / "locales/de/strings.json").read_text("utf-8"))
    assert strings["save"] == "Notiz sichern"
