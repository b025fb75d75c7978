from pathlib import Path

from dragoman.errors import tell


def import_(
    name: str,
    /,
    *,
    out: Path,
    to: str | None = None,
    source: str | None = None,
    prefix: str | None = None,
) -> None:
    """Make a model folder from a pretrained T5 or Marian (OPUS-MT) model.

    Args:
        name: A Hugging Face name such as google-t5/t5-small, or a folder that holds such a model.
        out: A new or empty folder.
        to: The target language, if the model has several.
        source: The source language, if the model doesn't name it. For T5, English by default.
        prefix: The text to put before each sentence, in place of the one that --to picks.
    """
    from dragoman.convert.checkpoint import Direction
    from dragoman.convert.importing import import_model

    bundle = import_model(name, out, Direction(source, to, prefix))
    direction = f"{' → '.join(bundle.languages)}, " if bundle.languages else ""
    tell(f"{out} holds {name}: {direction}{bundle.model.parameters():,} parameters.")
