"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

Model = Annotated[Path, Parameter(help="A folder that `dragoman train` or `import` wrote.")]
CorpusName = Annotated[
    str,
    Parameter(
        help="Two aligned files, one table (.tsv, .csv, .jsonl), or a data set such as "
        "multi30k:en-de."
    ),
]
Langs = Annotated[
    tuple[str, str] | None,
    Parameter(help="Source and target language, as in `--langs en de`. Picks a table's columns."),
]
Encoding = Annotated[str, Parameter(help="Of text that has no byte-order mark.")]
Device = Annotated[str, Parameter(help="cpu, cuda, cuda:N, or auto for a GPU if there is one.")]
Threads = Annotated[int | None, Parameter(help="CPU threads. By default, one for each core.")]
Engine = Annotated[
    Literal["auto", "torch", "native"],
    Parameter(help="native is int8, on a CPU. torch is float32, and slower unless on a GPU."),
]
Beam = Annotated[int, Parameter(help="Hypotheses that the search keeps. 1 is greedy.")]
Alpha = Annotated[float, Parameter(help="Length penalty. A larger one favours longer output.")]
Raw = Annotated[bool, Parameter(help="The paper's decoder alone, with no sentence splitting.")]
Json = Annotated[bool, Parameter(name="--json", help="Print one JSON object.")]
