"""How well a model copies what real text needs copied, in its first search and with no repair.

    python benchmarks/copying.py MODEL... --corpus wmt14:en-fr

A name, a number or a currency sign counts if the source and the reference both have it just once.
For placeholders, up to three such names of a line are replaced by the letters that mask them.
Two in a row get one letter, as they do in translating.
"""

import argparse
import re
import warnings
from collections.abc import Sequence

from measuring import print_table

from dragoman import Translator
from dragoman.data.corpus import Pair, open_corpus
from dragoman.translating.masking.mask_names import LETTERS

NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+\b")  # and not a sentence's first word
KINDS = {
    "Names": NAME,
    "Numbers": re.compile(r"(?<![\w.,])[0-9]+(?![.,]?\w)"),
    "Currency signs": re.compile("[$€£]"),
}
MOST_PLACEHOLDERS = 3

Case = tuple[str, list[str]]
"""A source, and what its translation must have once each."""


def has_once(text: str, item: str) -> bool:
    return re.findall(r"\w+|\S", text).count(item) == 1


def shared(pair: Pair, kind: re.Pattern[str]) -> list[str]:
    return [item for item in kind.findall(pair[0]) if all(has_once(side, item) for side in pair)]


def with_placeholders(pair: Pair) -> Case:
    source, letters = pair[0], []
    free = [letter for letter in LETTERS if not re.search(rf"\b{letter}\b", source)]
    for name, letter in zip(shared(pair, NAME)[:MOST_PLACEHOLDERS], free, strict=False):
        source = re.sub(rf"\b{name}\b", letter, source)
        letters.append(letter)
    if letters:
        mask = f"[{''.join(letters)}]"
        source = re.sub(rf"\b({mask})(?: {mask}\b)+", r"\1", source)
    return source, [letter for letter in letters if has_once(source, letter)]


def share_right(translator: Translator, cases: Sequence[Case]) -> str:
    cases = [case for case in cases if case[1]]
    translations = translator.translate([source for source, _ in cases], raw=True)
    right = sum(
        all(has_once(translation, item) for item in items)
        for translation, (_, items) in zip(translations, cases, strict=True)
    )
    return f"{right / len(cases):.1%} of {len(cases):,}" if cases else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", metavar="MODEL", nargs="+")
    parser.add_argument("--corpus", default="wmt14:en-fr")
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    pairs = open_corpus(arguments.corpus, arguments.split).read()
    columns = {"Placeholders": [with_placeholders(pair) for pair in pairs]}
    for name, kind in KINDS.items():
        columns[name] = [(pair[0], shared(pair, kind)) for pair in pairs]

    rows = []
    for model in arguments.models:
        translator = Translator.load(model)
        rows.append([model, *(share_right(translator, cases) for cases in columns.values())])
    print_table(["Lines that are right", *columns], rows)


if __name__ == "__main__":
    main()
