"""From segments to their translations: codes out, sentences through the model, codes back in."""

import heapq
import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from dragoman.bundle import Bundle
from dragoman.errors import DragomanError, warn_of
from dragoman.text.protected import in_order, protect
from dragoman.text.segments import Flat, Segment, expand, flatten
from dragoman.text.sentences import cut_to_fit, join_translations, split_sentences
from dragoman.translating.drafts import Draft, Drafter, Options
from dragoman.translating.placing import Matched, place
from dragoman.translating.results import Sentence, Translation, word_links
from dragoman.translating.terms import Memory

if TYPE_CHECKING:
    from dragoman.weights import Array

_MIN_PIECE = 32  # tokens


class _Source(NamedTuple):
    segment: Segment
    flat: Flat
    parts: list[str]  # sentences with their spacing, and blanks. Together they are the flat text
    sentences: list[str]


class Pipeline:
    def __init__(self, bundle: Bundle, drafter: Drafter, memory: Memory):
        self.drafter, self.memory = drafter, memory
        self.language = bundle.languages[0] if bundle.languages else None
        self.longest = min(max(bundle.longest_source, _MIN_PIECE), bundle.model.longest)

    def translate(
        self, segments: Sequence[Segment], options: Options, align: bool = False
    ) -> list[list[tuple[Segment, Translation]]]:
        """The best few of each. A `Translation` leaves out the codes that are not text."""
        if options.raw and (self.memory.targets or self.drafter.glossary.targets):
            raise DragomanError("--raw is the bare decoder, and takes no glossary or memory.")
        limit, too_long = self.drafter.model.longest if options.raw else self.longest, list[str]()
        sources = [self._split(segment, options.raw, limit, too_long) for segment in segments]
        warn_of(too_long, f"translated in pieces, being longer than the model's {limit:,} tokens")
        remembered = [[self._remembered(s.flat, one) for one in s.sentences] for s in sources]
        every = zip(chain(*(s.sentences for s in sources)), chain(*remembered), strict=True)
        drafts = self.drafter.translate([*{one: 0 for one, known in every if not known}], options)
        choices = [
            _best(
                [known or drafts[one] for one, known in zip(s.sentences, own, strict=True)],
                options.n,
            )
            for s, own in zip(sources, remembered, strict=True)
        ]
        unaligned = {
            id(draft): draft
            for source, own in zip(sources, choices, strict=True)
            for number in (range(len(source.sentences)) if align else _with_tags_inside(source))
            for draft in (chosen[number] for chosen in own)
        }
        links: dict[int, Array] = {}
        if unaligned:
            from dragoman.translating import alignment  # it imports NumPy

            found = alignment.align(self.drafter, [*unaligned.values()])
            links = dict(zip(unaligned, found, strict=True))
        return [
            [_assembled(source, chosen, links, align) for chosen in own]
            for source, own in zip(sources, choices, strict=True)
        ]

    def _split(self, segment: Segment, raw: bool, limit: int, too_long: list[str]) -> _Source:
        is_text = len(segment) == 1 and isinstance(segment[0], str)
        coded = (
            segment if raw or (is_text and self.memory.find(str(segment[0]))) else protect(segment)
        )
        flat = Flat(str(segment[0]), {}, []) if is_text and coded is segment else flatten(coded)
        parts: list[str] = []
        for line in (
            [flat.text] if self._remembered(flat, flat.text) else re.split("(\n)", flat.text)
        ):
            is_whole = raw or self._remembered(flat, line)
            for sentence in [line] if is_whole else split_sentences(line, self.language):
                is_known = self._remembered(flat, sentence)
                pieces = [sentence] if is_known else [*cut_to_fit(sentence, self._count, limit)]
                parts += pieces
                too_long += [flat.plain(sentence)] if len(pieces) > 1 else []
        return _Source(segment, flat, parts, [part.strip() for part in parts if part.strip()])

    def _count(self, text: str) -> int:
        return len(self.drafter.source.encode(text.strip()))

    def _remembered(self, flat: Flat, sentence: str) -> list[Draft]:
        text = self.memory.find(flat.plain(sentence))
        return [self.drafter.given(sentence, text)] if text else []


def _ranges(text: str, sentences: Sequence[str]) -> Iterator[tuple[int, int]]:
    end = 0
    for sentence in sentences:
        start = text.index(sentence, end)
        yield start, (end := start + len(sentence))


def _with_tags_inside(source: _Source) -> set[int]:
    places = [at for at, code in source.flat.inserts if code.kind not in ("wrap", "break")]
    ranges = enumerate(_ranges(source.flat.text, source.sentences) if places else ())
    return {n for n, (a, b) in ranges if bisect_right(places, a) < bisect_right(places, b - 1)}


def _best(alternatives: Sequence[Sequence[Draft]], n: int) -> list[list[Draft]]:
    """The `n` best ways to choose one alternative for each sentence of a text."""
    if n == 1:
        return [[choices[0] for choices in alternatives]]
    totals = [0.0]
    rounds = []  # for each sentence and surviving path: the path it extends, and with what
    for choices in alternatives:
        longer = [(t + one.score, path, one) for path, t in enumerate(totals) for one in choices]
        rounds.append(heapq.nlargest(n, longer, key=lambda entry: entry[0]))
        totals = [total for total, _, _ in rounds[-1]]
    combinations = []
    for path in range(len(totals)):
        chosen = []
        for survivors in reversed(rounds):
            _, path, one = survivors[path]
            chosen.append(one)
        combinations.append(chosen[::-1])
    return combinations


def _assembled(
    source: _Source, drafts: Sequence[Draft], links: "dict[int, Array]", align: bool
) -> tuple[Segment, Translation]:
    flat, texts = source.flat, [draft.text for draft in drafts]
    texts = [in_order(text, flat.words) for text in texts] if flat.words else texts
    target = Flat(join_translations(source.parts, texts), flat.words, [])
    matched = []
    if flat.inserts or align:
        sides = _ranges(flat.text, source.sentences), _ranges(target.text, texts)
        matched = list(map(Matched, *sides, (links.get(id(draft)) for draft in drafts)))
        target = target._replace(inserts=place(flat, target.text, matched))
    segment = expand(target) if flat.words or flat.inserts else [target.text]
    original, text = (
        "".join(i for i in s if isinstance(i, str)) for s in (source.segment, segment)
    )
    sentences = tuple(
        Sentence(
            flat.plain(d.source), flat.plain(d.text), math.exp(d.log_prob / (len(d.tokens) + 1))
        )
        for d in drafts
    )
    score, log_prob = sum((d.score for d in drafts), 0.0), sum((d.log_prob for d in drafts), 0.0)
    alignment = word_links(flat, original, target, text, matched) if align else None
    return segment, Translation(text, score, log_prob, sentences, alignment)
