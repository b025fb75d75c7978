import os
from pathlib import Path

import pytest
from helpers import MICRO
from hypothesis import settings

import dragoman
from dragoman.cli import main

settings.register_profile("quick", max_examples=100, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora."""
    folder = os.environ.get("DRAGOMAN_DATA")
    if not folder or not Path(folder, "multi30k").is_dir():
        pytest.skip("DRAGOMAN_DATA doesn't name a folder of real corpora")
    return Path(folder)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A folder with a very small model that has learned the phrasebook. Don't write to it."""
    config = {"model": MICRO | {"d_model": 64, "d_ff": 128, "dropout": 0.0, "vocab_size": 500}}
    out = tmp_path_factory.mktemp("trained") / "en-zh"
    return dragoman.train("phrasebook:en-zh", out=out, steps=250, config=config, quiet=True)


@pytest.fixture(scope="session")
def translator(model):
    return dragoman.Translator.load(model, device="cpu")


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process. Returns its status, output and error output."""

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
