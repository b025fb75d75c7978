from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import dragoman
from dragoman.cli.options import CorpusName, Device, Encoding, Langs, Threads
from dragoman.config import Preset


def train(
    *corpus: CorpusName,
    out: Path,
    valid: Annotated[list[str] | None, Parameter(consume_multiple=True, json_list=False)] = None,
    langs: Langs = None,
    preset: Preset | None = None,
    config: Path | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    epochs: float | None = None,
    seed: int | None = None,
    from_model: Annotated[Path | None, Parameter(name="--from")] = None,
    encoding: Encoding = "utf-8",
    device: Device = "auto",
    devices: int = 1,
    threads: Threads = None,
    quiet: bool = False,
) -> None:
    """Train a translator on parallel text.

    With no budget, it stops when validation stops improving. The same command again resumes.

    Args:
        out: A new or empty folder. It always holds the best model so far.
        valid: A corpus to validate on. By default a data set's own, or a few held-out pairs.
        preset: auto, the default, fits the corpus, device and budget. base and big are the paper's.
        config: A TOML file of settings. Flags win over it.
        minutes: A budget for the whole command, set-up included.
        steps: A budget in updates.
        epochs: A budget in passes over the corpus.
        seed: For the first weights, the batches and dropout. 1 by default.
        from_model: A model to fine-tune.
        devices: How many GPUs of this machine to train on, or processes on a CPU.
        quiet: Show no progress.
    """
    dragoman.train(
        *corpus,
        out=out,
        valid=valid,
        langs=langs,
        preset=preset,
        config=config,
        minutes=minutes,
        steps=steps,
        epochs=epochs,
        seed=seed,
        from_model=from_model,
        encoding=encoding,
        device=device,
        devices=devices,
        threads=threads,
        quiet=quiet,
    )
