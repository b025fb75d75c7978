"""The package works outside the checkout. Its dependencies are borrowed, so no network is used."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_translates(tmp_path, model, translator, way):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    if way == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", source)  # by way of the sdist
        (package,) = source.glob("dist/*.whl")
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
            run(*git, *command, cwd=source)
        package = f"git+{source.as_uri()}"
    site = tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, package)

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = run(sys.executable, "-c", "import dragoman; print(dragoman.__file__)", **outside)
    assert Path(where.strip()).parent == site / "dragoman"
    assert (site / "dragoman/py.typed").exists()
    printed = run(site / "bin/dragoman", "translate", model, input="I love cats.\n", **outside)
    assert printed == f"{translator.translate('I love cats.')}\n"
