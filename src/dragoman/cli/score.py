import dragoman
from dragoman.cli.options import CorpusName, Device, Encoding, Engine, Langs, Model, Threads


def score(
    model: Model,
    /,
    *corpus: CorpusName,
    langs: Langs = None,
    encoding: Encoding = "utf-8",
    engine: Engine = "auto",
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Print the log-probability of each pair's target, given its source.

    No pair is skipped, so line N of the output belongs to pair N. The scores are PyTorch's, in
    float32, unless --engine is native.
    """
    from itertools import islice

    from dragoman.data.corpus import open_corpus

    engine = "torch" if engine == "auto" else engine
    translator = dragoman.Translator.load(model, device=device, threads=threads, engine=engine)
    text = open_corpus(corpus, "test", langs, encoding, translator.languages)
    if not any(path.is_fifo() for path in text.files):
        text.check()  # so that no score is printed for files that turn out to be misaligned
    rows = iter(text.rows)
    while chunk := list(islice(rows, 2000)):
        for log_prob in translator.score(*zip(*chunk, strict=True)):
            print(f"{log_prob:.4f}")
