"""Translate a file, a pipe or what you type: one line out for each line in."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

import dragoman
from dragoman.cli import options, streams
from dragoman.errors import warn
from dragoman.text.languages import file_language, same_language


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    options.model(parser)
    options.text(parser)
    about = "Write here, not to standard output. The file appears only when it is whole."
    add("--out", metavar="FILE", type=Path, help=about)
    about = "Print this many translations a line, each as line number, score and text, with tabs."
    add("--nbest", metavar="N", type=int, help=about)
    about = "Print each translation as a JSON object, with its word alignment and confidence."
    add("--json", dest="as_json", action="store_true", help=about)
    options.search(parser)
    options.engine(parser)


def run(args: Namespace) -> None:
    streams.refuse_overwriting(args)
    translator = options.translator(args)
    languages = translator.languages
    tag = file_language(args.file) if args.file else None
    if tag and languages and not same_language(tag, languages[0]):
        warn(f"{args.file} is tagged {tag}, but the model translates from {languages[0]}.")
    count, done = 1 if args.nbest is None else args.nbest, 0
    settings = {"raw": args.raw, "align": args.as_json, **options.search_settings(args)}
    with streams.open_output(args.out) as output:
        for lines in streams.read_input(args, languages[0] if languages else ""):
            for best in translator.nbest(lines, count, **settings):
                done += 1
                for one in best:
                    ranked = f"{done}\t{one.score:.4f}\t" if args.nbest else ""
                    print(_as_json(done, one) if args.as_json else ranked + one.text, file=output)
            output.flush()


def _as_json(line: int, one: "dragoman.Translation") -> str:
    record = {
        "line": line,
        "text": one.text,
        "alignment": " ".join(f"{source}-{target}" for source, target in one.alignment or ()),
        **{name: round(getattr(one, name), 4) for name in ("confidence", "score", "log_prob")},
        "sentences": [vars(s) | {"confidence": round(s.confidence, 4)} for s in one.sentences],
    }
    # JSON may hold these as they are, but some readers would take them for the line's end.
    breaks = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    return json.dumps(record, ensure_ascii=False).translate(breaks)
