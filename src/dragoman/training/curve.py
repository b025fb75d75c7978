"""The picture of a run."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from dragoman.files import atomically
from dragoman.training.state import Record


def draw_curve(history: Sequence[Record], path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), dpi=110)
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.14, top=0.9)
    loss, bleu = figure.subplots(1, 2, sharex=True)
    for axes, key, style, label in (
        (loss, "loss", "C0-", "training (smoothed labels)"),
        (loss, "valid_loss", "C1o-", "validation"),
        (bleu, "valid_bleu", "C1o-", None),
    ):
        records = [record for record in history if key in record and "averaged" not in record]
        axes.plot(
            [r["epoch"] for r in records], [r[key] for r in records], style, label=label, ms=4
        )
    for record in history:
        if "averaged" in record:
            label = f"average of the last {record['averaged']}"
            bleu.plot(record["epoch"], record["valid_bleu"], "C2*", label=label, ms=10)
            bleu.legend(frameon=False, loc="lower right")
    loss.legend(frameon=False, loc="upper right")
    for axes, title in ((loss, "Loss per token"), (bleu, "Validation BLEU (greedy)")):
        axes.set(title=title, xlabel="epochs", xlim=(0, None), ylim=(0, 1.05 * axes.get_ylim()[1]))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    with atomically(path) as partial:
        figure.savefig(partial, format="png")
