import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from dragoman.cli.options import Json, Model
from dragoman.errors import counted


def info(model: Model | None = None, /, *, as_json: Json = False) -> None:
    """Describe a model and check its files, or else say how this machine trains and translates."""
    from dragoman.bundle import Bundle
    from dragoman.engines import native

    engine = "PyTorch: the native engine was not built"
    if native.available():
        engine = f"native int8 on a CPU, with {native.chosen_kernels()} kernels"
    if model is None:
        from dragoman.model import hardware

        device = hardware.choose_device("auto", None)
        machine = hardware.describe(device, hardware.product_dtype(device, "auto"))
        lines = f"Machine    {machine}\nEngine     {engine}"
        print(json.dumps({"machine": machine, "engine": engine}) if as_json else lines)
        return
    bundle = Bundle.load(model)
    prefix = bundle.tokenizers.source.prefix
    if as_json:
        facts = {
            "languages": bundle.languages,
            "parameters": bundle.model.parameters(),
            "longest_source": bundle.longest_source,
            "prefix": prefix,
            "model": asdict(bundle.model),
            "training": bundle.notes,
            "engine": engine,
        }
        print(json.dumps(facts))
        return
    print(f"Languages  {' → '.join(bundle.languages) if bundle.languages else 'not named'}")
    if prefix:
        print(f"Prefix     {prefix!r}")
    print(f"Model      {bundle.model.summary()}")
    print(f"Trained    {_history(bundle.notes)}")
    print(f"Sentences  of up to {bundle.longest_source:,} tokens are translated whole")
    print(f"Engine     {engine}")


def _history(notes: Mapping[str, Any]) -> str:
    if "imported" in notes:
        return f"elsewhere, and imported from {notes['imported']}"
    trained = counted(notes["step"], "step")
    if "valid_bleu" in notes:
        trained += f" ({notes['epoch']:g} epochs), validation BLEU {notes['valid_bleu']:.1f}"
    if "averaged" in notes:
        trained += f", the average of {notes['averaged']} checkpoints"
    return trained
