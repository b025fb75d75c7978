import json
from dataclasses import asdict

from dragoman.cli.options import Json, Model
from dragoman.errors import counted


def info(model: Model | None = None, /, *, as_json: Json = False) -> None:
    """Describe a model and check that its files are whole, and say how this machine would train."""
    from dragoman.bundle import Bundle

    bundle = None if model is None else Bundle.load(model)

    from dragoman.model import hardware

    device = hardware.choose_device("auto", None)
    machine = hardware.describe(device, hardware.product_dtype(device, "auto"))
    if bundle is None:
        print(json.dumps({"machine": machine}) if as_json else f"Machine    {machine}")
        return
    notes = bundle.notes
    if as_json:
        facts = {
            "languages": bundle.languages,
            "parameters": bundle.model.parameters(),
            "longest_source": bundle.longest_source,
            "model": asdict(bundle.model),
            "training": notes,
            "machine": machine,
        }
        print(json.dumps(facts))
        return
    trained = counted(notes["step"], "step")
    if "valid_bleu" in notes:
        trained += f" ({notes['epoch']:g} epochs), validation BLEU {notes['valid_bleu']:.1f}"
    if "averaged" in notes:
        trained += f", the average of {notes['averaged']} checkpoints"
    print(f"Languages  {' → '.join(bundle.languages) if bundle.languages else 'not named'}")
    print(f"Model      {bundle.model.summary()}")
    print(f"Trained    {trained}")
    print(f"Sentences  of up to {bundle.longest_source:,} tokens in training")
    print(f"Machine    {machine}")
