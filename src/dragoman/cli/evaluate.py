import json

import dragoman
from dragoman.cli.options import (
    Alpha,
    Beam,
    CorpusName,
    Device,
    Encoding,
    Engine,
    Json,
    Langs,
    Model,
    Raw,
    Threads,
)
from dragoman.errors import DragomanError


def evaluate(
    model: Model,
    /,
    *corpus: CorpusName,
    as_json: Json = False,
    paper_bleu: bool = False,
    lowercase_bleu: bool = False,
    beam: Beam = 4,
    alpha: Alpha = 0.6,
    raw: Raw = False,
    langs: Langs = None,
    encoding: Encoding = "utf-8",
    engine: Engine = "auto",
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Translate a test set, and score the result with sacreBLEU and chrF.

    A data set's name stands for its test split.

    Args:
        paper_bleu: Add the paper's BLEU, on Moses-tokenised text with German compounds split.
        lowercase_bleu: Add lower-cased, tokenised BLEU, as Multi30k papers report it.
    """
    from dragoman import metrics
    from dragoman.data.corpus import open_corpus

    translator = dragoman.Translator.load(model, device=device, threads=threads, engine=engine)
    text = open_corpus(corpus, "test", langs, encoding, translator.languages)
    language = text.languages[1] if text.languages else ""
    if (paper_bleu or lowercase_bleu) and not language:
        raise DragomanError("tokenised BLEU needs the target language. Add, say, --langs en de.")
    sources, references = zip(*text.read(), strict=True)
    hypotheses = translator.translate(sources, beam=beam, alpha=alpha, raw=raw)

    bleu, signature = metrics.bleu(hypotheses, references)
    chrf, chrf_signature = metrics.chrf(hypotheses, references)
    rows = [("bleu", "BLEU", bleu, signature), ("chrf", "chrF", chrf, chrf_signature)]
    if paper_bleu:
        score = metrics.paper_bleu(hypotheses, references, language)
        rows.append(("paper_bleu", "BLEU", score, "tokenised, as in the paper; not sacreBLEU"))
    if lowercase_bleu:
        score = metrics.lowercase_bleu(hypotheses, references, language)
        rows.append(("lowercase_bleu", "BLEU", score, "lower-cased and tokenised; not sacreBLEU"))
    if as_json:
        about = {"signature": signature, "chrf_signature": chrf_signature, "pairs": len(sources)}
        print(json.dumps({key: round(score, 2) for key, _, score, _ in rows} | about))
        return
    print(f"{text.name}: {len(sources):,} pairs, beam {beam}")
    for _, name, score, note in rows:
        print(f"{name} {score:6.2f}  {note}")
