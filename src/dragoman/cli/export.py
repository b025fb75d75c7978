from pathlib import Path
from typing import Literal

from dragoman.cli.options import Model
from dragoman.errors import tell


def export(
    model: Model,
    /,
    *,
    out: Path,
    format: Literal["ctranslate2"] = "ctranslate2",
    int8: bool = False,
) -> None:
    """Write a model for another tool to run.

    Args:
        out: A new or empty folder.
        format: The tool.
        int8: Store the weights in a quarter of the size.
    """
    from dragoman.bundle import Bundle
    from dragoman.convert.ctranslate2 import export_ctranslate2
    from dragoman.text.imported import ImportedTokenizer

    bundle = Bundle.load(model)
    export_ctranslate2(bundle, out, int8)
    advice = "Give it the pieces that source.spm makes of each sentence"
    if isinstance(source := bundle.tokenizers.source, ImportedTokenizer):
        advice += f" with {source.prefix!r} before it" if source.prefix else ""
        advice += ", and then </s>"
    tell(f"{out} is ready for CTranslate2. {advice}.")
