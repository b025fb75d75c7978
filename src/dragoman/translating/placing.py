"""Where tags and line ends go in a translation. The model never sees them.

Marks keep their order, and cut the text into stretches. Within a stretch, each pair of tags goes
around the words that came from its own. Pairs may change places, but never cross, and never
take in a word code from outside.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from dragoman.text.flat import MARKER, Flat, Insert
from dragoman.text.segments import Code, verbatim
from dragoman.text.sentences import unit_spans, word_spans

if TYPE_CHECKING:
    from dragoman.weights import Array

MAX_DEPTH = 50
"""Tags that nest deeper only keep their order."""

Range = tuple[int, int]


class Matched(NamedTuple):
    """A sentence and its translation, as ranges of the two texts."""

    source: Range
    target: Range
    links: "Array | None"  # between their units, if a tag or mark stands inside the sentence


class _Pair(NamedTuple):
    source: Range
    tags: tuple[Code, Code]
    inner: "list[_Pair | Insert]"


def place(source: Flat, target: str, sentences: Sequence[Matched]) -> list[Insert]:
    if source.text == target:
        return source.inserts
    placer = _Placer(source.text, target, sentences)
    return placer.place(_nested(source), (0, len(source.text)), (0, len(target)))


def _nested(flat: Flat) -> list[_Pair | Insert]:
    """A tag with no partner, or with no text up to it, is left as a mark."""
    items: list[_Pair | Insert] = []
    unclosed: list[tuple[int, int, Code]] = []  # each one's place in `items`, and in the text
    for at, code in flat.inserts:
        names = [opening.name for *_, opening in unclosed]
        if code.kind == "close" and code.name in names:
            depth = len(names) - 1 - names[::-1].index(code.name)
            first, start, opening = unclosed[depth]
            del unclosed[depth:]
            if flat.text[start:at].strip():
                items[first:] = [_Pair((start, at), (opening, code), items[first + 1 :])]
                continue
        elif code.kind == "open" and len(unclosed) < MAX_DEPTH:
            unclosed.append((len(items), at, code))
        items.append((at, code))
    return items


class _Placer:
    def __init__(self, source: str, target: str, sentences: Sequence[Matched]):
        self.source, self.target, self.sentences = source, target, sentences
        self.starts = [sentence.source[0] for sentence in sentences]

    def place(self, items: Sequence[_Pair | Insert], source: Range, target: Range) -> list[Insert]:
        (since, last), (low, high) = source, target
        placed: list[Insert] = []
        pairs: list[_Pair] = []
        for number, item in enumerate(items):
            if isinstance(item, _Pair):
                pairs.append(item)
                continue
            at, code = item
            near = [x for x in items[max(0, number - 4) : number + 5] if isinstance(x, _Pair)]
            cut = low if at == since else high if at == last else self._point(item, low, near)
            cut = max(low, min(high, cut))
            placed += [*self._pairs(pairs, (since, at), (low, cut)), (cut, code)]
            since, low, pairs = at, cut, []
        return placed + self._pairs(pairs, (since, last), (low, high))

    def _point(self, insert: Insert, low: int, near: Sequence[_Pair]) -> int:
        at, code = insert
        number = bisect_left(self.starts, at) - 1
        before = self.sentences[number] if number >= 0 else Matched((0, 0), (0, 0), None)
        (start, end), (first, last), links = before
        if at >= end:  # between two sentences, where the spacing is the source's
            following = self.sentences[number + 1 : number + 2]
            return min(last + at - end, following[0].target[0] if following else len(self.target))
        if links is None or code.kind in ("wrap", "break"):
            ideal = first + (at - start) * (last - first) / (end - start)
            gaps = [
                first + b for _, b in word_spans(self.target[first:last])[:-1] if first + b > low
            ]
            wanted = [
                (pair.source[0] < at, self._best_range(pair.source, (low, last), set()))
                for pair in near
                if start < pair.source[1] and pair.source[0] < end
            ]
            # After punctuation is a better place, and before it a worse one. Parting a pair of
            # tags from its words is worse still.
            costs = {
                gap: abs(gap - ideal)
                - 6 * (not self.target[gap - 1].isalnum())
                + 9 * (self.target[gap] in "，。！？、")
                + 40 * sum(gap < b if is_before else a < gap for is_before, (a, b) in wanted)
                for gap in gaps
            }
            return min(costs, key=costs.__getitem__, default=last)
        units = list(self._gains(before, (start, at)))
        totals = list(accumulate((gain for _, gain in units), initial=0.0))
        count = totals.index(max(totals))
        leans_right = self.source[at - 1].isspace() and count < len(units)
        return units[count][0][0] if leans_right or not count else units[count - 1][0][1]

    def _pairs(self, pairs: Sequence[_Pair], source: Range, target: Range) -> list[Insert]:
        taken: set[Range] = set()
        ranges = []
        for (start, end), _, _ in pairs:
            if (
                len(pairs) > 1
                or (self.source[source[0] : start] + self.source[end : source[1]]).strip()
                or self._has_foreign_marker((start, end), target)
            ):
                ranges.append(self._best_range((start, end), target, taken))
            else:  # all that there is
                text, (low, high) = self.target[slice(*target)], target
                low += (len(text) - len(text.lstrip())) * (start > source[0])
                high -= (len(text) - len(text.rstrip())) * (end < source[1])
                ranges.append((low, max(low, high)))
        placed = []
        for own, (inside, tags, inner) in sorted(
            zip(ranges, pairs, strict=True), key=lambda x: x[0]
        ):
            content = self.place(inner, inside, own)
            if tags[0].role == "link" and not self.target[slice(*own)].strip():
                words = MARKER.sub("", self.source[slice(*inside)]).split()
                content.append((own[1], verbatim("word", " ".join(["", *words]))))
            placed += [(own[0], tags[0]), *content, (own[1], tags[1])]
        return placed

    def _has_foreign_marker(self, source: Range, target: Range) -> bool:
        found = set(MARKER.findall(self.target, *target))
        return bool(found) and not found <= set(MARKER.findall(self.source, *source))

    def _best_range(self, source: Range, within: Range, taken: set[Range]) -> Range:
        """The run of free units with the greatest gain, which it then takes."""
        first = max(0, bisect_right(self.starts, source[0]) - 1)
        sentences = self.sentences[first : bisect_left(self.starts, source[1])]
        units = [unit for sentence in sentences for unit in self._gains(sentence, source)]
        best, most, start, total = slice(0), -1.0, 0, 0.0
        for number, (unit, gain) in enumerate(units):
            is_outside = unit[0] < within[0] or unit[1] > within[1]
            if unit in taken or is_outside or self._has_foreign_marker(source, unit):
                total = 0
                continue
            gain = 2 if MARKER.match(self.target, unit[0]) else gain  # it is surely its own
            start, total = (start, total + gain) if total > 0 else (number, gain)
            if total > most:
                best, most = slice(start, number + 1), total
        chosen = [unit for unit, _ in units[best]]
        taken.update(chosen)
        return (chosen[0][0], chosen[-1][1]) if chosen else (within[1], within[1])

    def _gains(self, sentence: Matched, source: Range) -> Iterator[tuple[Range, float]]:
        """Each unit of the translation, and by how much over a half it came from `source`."""
        (start, end), (first, last), links = sentence
        units = [(first + a, first + b) for a, b in unit_spans(self.target[first:last])]
        inside = [
            max(0, min(start + b, source[1]) - max(start + a, source[0])) / (b - a)
            for a, b in unit_spans(self.source[start:end])
        ]
        gains = (
            [max(inside) - 0.5] * len(units) if links is None else (links @ inside - 0.5).tolist()
        )
        return zip(units, gains, strict=True)
