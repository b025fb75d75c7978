"""Translate a document, a pipe or what you type.

A file goes by its extension: .md, .html, .srt, .vtt, .po, .xlf or .docx. Anything else is text,
with one line out for each line in.
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import dragoman
from dragoman.cli import options, streams
from dragoman.documents import FORMATS, NOT_TEXT, unknown_format
from dragoman.errors import DragomanError, warn
from dragoman.text.languages import file_language, same_language

_LONGEST_LETTER = 5_000_000  # bytes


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
    options.terms(parser)
    options.search(parser)
    options.engine(parser)


def run(args: Namespace) -> None:
    streams.refuse_overwriting(args)
    translator = options.translator(args)
    languages = translator.languages
    tag = file_language(args.file) if args.file else None
    if tag and languages and not same_language(tag, languages[0]):
        warn(f"{args.file} is tagged {tag}, but the model translates from {languages[0]}.")
    suffix = args.file.suffix.lower() if args.file else ""
    is_listing = args.raw or args.as_json or args.nbest is not None
    if suffix in NOT_TEXT:
        raise unknown_format(str(args.file))
    if suffix not in FORMATS or (
        suffix == ".txt" and (is_listing or not args.out or _is_long(args.file))
    ):
        _translate_lines(translator, args)
    elif is_listing:
        raise DragomanError(f"--raw, --json and --nbest are for plain text, not for {suffix}.")
    elif suffix == ".docx" and not args.out:
        raise DragomanError("a DOCX file cannot be printed. Name a file with --out.")
    else:
        settings = options.search_settings(args)
        content = translator.translate_file(args.file, args.out, encoding=args.encoding, **settings)
        sys.stdout.buffer.write(b"" if args.out else content)


def _is_long(path: Path) -> bool:
    """Then it is a corpus, not a letter, and streams."""
    return not path.is_file() or path.stat().st_size > _LONGEST_LETTER


def _translate_lines(translator: "dragoman.Translator", args: Namespace) -> None:
    count, done = 1 if args.nbest is None else args.nbest, 0
    settings = {"raw": args.raw, "align": args.as_json, **options.search_settings(args)}
    with streams.open_output(args.out) as output:
        for lines in streams.read_input(args, (translator.languages or [""])[0], ends=True):
            texts = [line.rstrip("\r\n") for line in lines]
            found = translator.nbest(texts, count, **settings)
            for line, text, best in zip(lines, texts, found, strict=True):
                done += 1
                for one in best:
                    if args.as_json:
                        print(_as_json(done, one), file=output)
                    elif args.nbest:
                        print(f"{done}\t{one.score:.4f}\t{one.text}", file=output)
                    else:
                        print(one.text, end=line[len(text) :] or "\n", file=output)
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
