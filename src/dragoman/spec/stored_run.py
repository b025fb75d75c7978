"""What a folder's run tells of its model, where an earlier release left that out of config.json."""

import json
from pathlib import Path
from typing import Any


def class_digests(folder: Path) -> set[str]:
    return set(map(str, _section(folder, "class_digests").values()))


def was_fine_tuned(folder: Path) -> bool:
    return bool(_section(folder, "identity").get("from"))


def _section(folder: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "training-state" / "run.json").read_bytes())[name])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return {}  # a copy of a model may lack its run
