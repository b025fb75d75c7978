"""Beam search (section 6.1). It knows no tensors: a `Stepper` runs the model."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from dragoman.text.tokenizer import END, START

ALPHA = 0.6
"""The paper's exponent for the length penalty."""
EXTRA_LENGTH = 50
"""The paper's output is at most this much longer than its input."""

BATCH_ROWS = 256
BATCH_TOKENS = 8192
"""Hypotheses searched at once, and the sum of their sources' lengths."""


class Choice(NamedTuple):
    """What one hypothesis may and should write next."""

    allowed: Sequence[int] | None = None  # None allows every token
    banned: Sequence[int] = ()
    wanted: Sequence[int] = ()  # scored and considered, however unlikely they are


FREE = Choice()


class Constraint:
    """The rules that hold for one hypothesis. This base class has none.

    Hypotheses share constraints, so `advance` returns the next state and leaves this one alone.
    """

    def choice(self) -> Choice:
        return FREE

    def owed(self) -> int:
        """How many tokens must at least be written yet. The hypothesis may end when it is 0."""
        return 0

    def advance(self, token: int) -> "Constraint":
        return self


UNCONSTRAINED = Constraint()


class Stepper(Protocol):
    """A model in mid-translation, with a row for each live hypothesis.

    A sentence's rows are adjacent, and sentences keep the order in which they were admitted.
    """

    def admit(self, sources: Sequence[Sequence[int]]) -> None:
        """Encode these sentences, and add one empty row for each after the present rows."""

    def step(
        self, tokens: Sequence[int], choices: Sequence[Choice], best: int
    ) -> list[dict[int, float]]:
        """Append a token to each row, and return log-probabilities for the one after it.

        A row gets its `best` likeliest tokens among those that its choice permits, and its
        wanted ones. Probabilities are the model's own: a choice doesn't renormalise them.
        """

    def reorder(self, rows: Sequence[int]) -> None:
        """Row i becomes a copy of row `rows[i]`. A sentence left with no row is released."""


class Request(NamedTuple):
    source: Sequence[int]  # without END
    max_length: int  # of the output, without END
    constraint: Constraint = UNCONSTRAINED


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]  # without END
    log_prob: float  # END's included
    score: float  # log_prob over the length penalty


def length_penalty(length: int, alpha: float) -> float:
    """`length` counts the end token."""
    return float(((5 + length) / 6) ** alpha)


def beam_search(
    stepper: Stepper, requests: Sequence[Request], beam: int, nbest: int = 1, alpha: float = ALPHA
) -> list[list[Hypothesis]]:
    """The `nbest` highest-scoring outputs for each request, best first. Beam 1 is greedy.

    A request's list is empty only if its constraint cannot be met within its length.
    """
    beams = [_Beam(request, beam, nbest, alpha) for request in requests]
    waiting = deque(sorted(beams, key=lambda one: len(one.request.source)))
    active: list[_Beam] = []
    while waiting or active:
        if joining := _take_joining(waiting, len(active), beam):
            stepper.admit([one.request.source for one in joining])
            active += joining
        tokens = [live.tokens[-1] for one in active for live in one.live]
        choices = [one.choice(live) for one in active for live in one.live]
        options = stepper.step(tokens, choices, beam)
        rows, first = [], 0
        for one in active:
            count = len(one.live)
            rows += [first + parent for parent in one.advance(options[first : first + count])]
            first += count
        stepper.reorder(rows)
        active = [one for one in active if one.live]
    return [one.finished for one in beams]


def _take_joining(waiting: "deque[_Beam]", active: int, beam: int) -> "list[_Beam]":
    """Sentences join in bulk, when most of the batch has finished: encoding few is wasteful."""

    def room() -> int:
        length = len(waiting[0].request.source) + 1
        return max(1, min(BATCH_ROWS, BATCH_TOKENS // length) // beam)

    joining: list[_Beam] = []
    if waiting and active <= room() // 4:
        while waiting and active + len(joining) < room():
            joining.append(waiting.popleft())
    return joining


class _Live(NamedTuple):
    log_prob: float
    tokens: tuple[int, ...]  # START first
    constraint: Constraint
    parent: int


@dataclass
class _Beam:
    """The search for one sentence."""

    request: Request
    width: int
    nbest: int
    alpha: float
    finished: list[Hypothesis] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.live = [_Live(0.0, (START,), self.request.constraint, 0)]

    def choice(self, live: _Live) -> Choice:
        choice, owed = live.constraint.choice(), live.constraint.owed()
        room = self.request.max_length - (len(live.tokens) - 1)
        if room <= 0:
            return Choice(allowed=() if owed else (END,))
        if owed >= room and choice.wanted:
            choice = choice._replace(allowed=choice.wanted)  # no token to spare
        return choice._replace(banned=(*choice.banned, END)) if owed else choice

    def advance(self, options: list[dict[int, float]]) -> list[int]:
        """Extend the live hypotheses by a token. Returns the parent of each that stays live."""
        candidates = sorted(
            (-live.log_prob - log_prob, parent, token)
            for parent, live in enumerate(self.live)
            for token, log_prob in options[parent].items()
        )
        if any(live.constraint.choice().wanted for live in self.live):
            candidates = self._by_turns(candidates)
        extended = []
        for cost, parent, token in candidates[: self.width]:
            _, tokens, constraint, _ = self.live[parent]
            if token == END:
                score = -cost / length_penalty(len(tokens), self.alpha)
                self.finished.append(Hypothesis(tokens[1:], -cost, score))
            else:
                extended.append(_Live(-cost, (*tokens, token), constraint.advance(token), parent))
        self.finished.sort(key=lambda hypothesis: -hypothesis.score)
        del self.finished[self.nbest :]
        if len(self.finished) == self.nbest:
            # A log-probability only falls, so the most it can score is at the greatest length.
            longest = length_penalty(self.request.max_length + 1, self.alpha)
            extended = [e for e in extended if e.log_prob / longest > self.finished[-1].score]
        self.live = extended
        return [live.parent for live in extended]

    def _by_turns(self, candidates: list[tuple[float, int, int]]) -> list[tuple[float, int, int]]:
        """The best candidate at each level of debt, then the second best at each, and so on.

        Otherwise hypotheses that put off their unlikely wanted tokens would fill the beam.
        """
        seen: Counter[int] = Counter()
        turns = {}
        for candidate in candidates:
            _, parent, token = candidate
            owed = 0 if token == END else self.live[parent].constraint.advance(token).owed()
            turns[candidate] = (seen[owed], owed)
            seen[owed] += 1
        return sorted(candidates, key=turns.__getitem__)
