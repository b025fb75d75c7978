"""Translate a test set, and score the result with sacreBLEU and chrF.

A data set's name stands for its test split.
"""

import json
from argparse import ArgumentParser, Namespace

import dragoman
from dragoman.cli import options
from dragoman.errors import DragomanError


def configure(parser: ArgumentParser) -> None:
    options.model(parser)
    options.corpus(parser)
    options.json(parser)
    about = "Add the paper's BLEU, on Moses-tokenised text with German compounds split."
    parser.add_argument("--paper-bleu", action="store_true", help=about)
    about = "Add lower-cased, tokenised BLEU, as Multi30k papers report it."
    parser.add_argument("--lowercase-bleu", action="store_true", help=about)
    options.search(parser)
    options.engine(parser)


def run(args: Namespace) -> None:
    from dragoman import metrics
    from dragoman.data.corpus import open_corpus

    translator = dragoman.Translator.load(
        args.model, device=args.device, threads=args.threads, engine=args.engine
    )
    text = open_corpus(args.corpus, "test", args.langs, args.encoding, translator.languages)
    language = text.languages[1] if text.languages else ""
    if (args.paper_bleu or args.lowercase_bleu) and not language:
        raise DragomanError("tokenised BLEU needs the target language. Add, say, --langs en de.")
    sources, references = zip(*text.read(), strict=True)
    hypotheses = translator.translate(sources, beam=args.beam, alpha=args.alpha, raw=args.raw)

    bleu, signature = metrics.bleu(hypotheses, references)
    chrf, chrf_signature = metrics.chrf(hypotheses, references)
    rows = [("bleu", "BLEU", bleu, signature), ("chrf", "chrF", chrf, chrf_signature)]
    if args.paper_bleu:
        score = metrics.paper_bleu(hypotheses, references, language)
        rows.append(("paper_bleu", "BLEU", score, "tokenised, as in the paper; not sacreBLEU"))
    if args.lowercase_bleu:
        score = metrics.lowercase_bleu(hypotheses, references, language)
        rows.append(("lowercase_bleu", "BLEU", score, "lower-cased and tokenised; not sacreBLEU"))
    if args.as_json:
        about = {"signature": signature, "chrf_signature": chrf_signature, "pairs": len(sources)}
        print(json.dumps({key: round(score, 2) for key, _, score, _ in rows} | about))
        return
    print(f"{text.name}: {len(sources):,} pairs, beam {args.beam}")
    for _, name, score, note in rows:
        print(f"{name} {score:6.2f}  {note}")
