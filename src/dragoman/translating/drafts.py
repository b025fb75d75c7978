"""One sentence at a time: what the model is given, and what is made of its answer.

The first search is free. A second, under constraints, is only for the few sentences whose
translation lacks something or loops, so clean text pays nothing for the guarantees.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import partial
from itertools import chain, count
from typing import NamedTuple

from dragoman.bundle import Bundle
from dragoman.engines import Engine
from dragoman.errors import DragomanError, warn_of
from dragoman.search import EXTRA_LENGTH, Constraint, Hypothesis, Request, Search
from dragoman.text.segments import MARKER, role
from dragoman.text.sentences import LETTER, word_spans
from dragoman.text.tokenizer import UNKNOWN
from dragoman.translating.capitals import Capitals
from dragoman.translating.constraints import NoLoops, NotBlank, Phrase, Phrases
from dragoman.translating.terms import Glossary, term_pattern

MARGIN = 1.5
"""A hypothesis this far below the best, in log-probability, is not worth pursuing."""

_STAND_INS = {None: "XYZQJWVK", "number": "", "one": "1"}
"""Models copy a lone capital or a number. After these come 21, 22 and so on."""

_CONSTRAINED_BEAM = 8  # at least: it is shared among hypotheses that owe more and less
_LINE_BREAKS_AND_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029\ufffe\uffff]")


class Options(NamedTuple):
    beam: int
    n: int
    alpha: float
    raw: bool


class Draft(NamedTuple):
    """A sentence's translation. Both may hold markers."""

    source: str
    text: str
    read: str  # the source as the model knows it
    tokens: Sequence[int]  # of the text, as the model wrote it
    log_prob: float = 0.0
    score: float = 0.0


class _Task(NamedTuple):
    sentence: str
    read: str
    ids: Sequence[int]
    in_capitals: bool = False
    stand_ins: Sequence[tuple[str, str]] = ()  # each with what it stands for
    terms: Sequence[str] = ()
    prompted: str = ""  # `read`, with the terms already translated


class Drafter:
    def __init__(self, bundle: Bundle, engine: Engine, glossary: Glossary):
        self.model, self.engine, self.glossary = bundle.model, engine, glossary
        self.source, self.target = bundle.tokenizers
        self.not_blank = NotBlank(self.target)
        self.capitals = Capitals(
            engine, self.target, bundle.languages[1] if bundle.languages else ""
        )

    def given(self, sentence: str, text: str) -> Draft:
        """A translation that the model has no part in."""
        return Draft(sentence, text, sentence, self.target.encode(text))

    def translate(self, sentences: Sequence[str], options: Options) -> dict[str, list[Draft]]:
        """Best first."""
        drafts, tasks = {}, []
        for sentence in sentences:
            if options.raw:
                tasks.append(_Task(sentence, sentence, self.source.encode(sentence)))
            elif any(map(str.isalpha, sentence)):
                tasks.append(self._task(sentence))
            else:
                drafts[sentence] = [self.given(sentence, sentence)]
        found = self._search([self._request(task.ids, options.raw) for task in tasks], options)
        if not all(found):
            raise DragomanError("the model's scores are not numbers. Train it again.")
        if not options.raw:
            self._mend(tasks, found, options)
        endless, incomplete = [], []
        for task, best in zip(tasks, found, strict=True):
            spelt = [[] if options.raw else self._unknown(task, one) for one in best]
            drafts[task.sentence] = list(map(partial(self._draft, task), best, spelt))
            if len(best[0].tokens) >= self._longest(task.ids, options.raw):
                endless.append(task.read)
            unread = len(spelt[0]) if UNKNOWN in task.ids else 0
            if not options.raw and best[0].tokens.count(UNKNOWN) != unread:
                incomplete.append(task.read)
        warn_of(
            endless,
            "stopped at the length limit, so the translation repeats itself or is incomplete",
        )
        warn_of(
            incomplete, "the translation may lack or mistake characters that the model cannot spell"
        )
        return drafts

    def _task(self, sentence: str) -> _Task:
        in_capitals = sentence.isupper() and len(re.findall(r"[^\W\d_]| ", sentence)) > 4
        found = list(self.glossary.find(sentence))
        if not (found or in_capitals or MARKER.search(sentence)):
            return _Task(sentence, plain := self._composed(sentence), self.source.encode(plain))
        taken = set(re.findall(f"{LETTER}+", " ".join([sentence, *(term for *_, term in found)])))

        def stand_in(meant: str) -> str:
            first = _STAND_INS[role(meant) if MARKER.match(meant) else None]
            taken.add(name := next(n for n in chain(first, map(str, count(21))) if n not in taken))
            return name

        found += [(*marker.span(), marker[0]) for marker in MARKER.finditer(sentence)]
        stand_ins, terms, read, prompted, done = [], [], [], [], 0
        for start, end, meant in [*sorted(found), (len(sentence), 0, "")]:
            gap, own = sentence[done:start], sentence[start:end]
            if in_capitals:
                gap, own = re.sub(r"\bi\b", "I", gap.lower()), own.lower()
            if MARKER.match(meant) or UNKNOWN in self.target.encode(meant):
                stand_ins.append((own := stand_in(meant), meant))
                meant = own
            elif meant:
                terms.append(meant)
            read += [gap, own]
            prompted += [gap, meant]
            done = end
        texts = [self._composed("".join(parts)) for parts in (read, prompted)]
        if in_capitals:
            texts = [re.sub(r"\w", lambda first: first[0].upper(), t, count=1) for t in texts]
        ids = self.source.encode(texts[0])
        return _Task(sentence, texts[0], ids, in_capitals, stand_ins, terms, texts[1])

    def _composed(self, text: str) -> str:
        """A Mac or a PDF may give é as e and an accent. The model gets the form that it knows."""
        if (composed := unicodedata.normalize("NFC", text)) == text:
            return text
        return min(composed, text, key=lambda form: len(self.source.encode(form)))

    def _longest(self, source: Sequence[int], raw: bool) -> int:
        extra = EXTRA_LENGTH if raw else max(EXTRA_LENGTH, len(source))
        return min(len(source) + extra, self.model.longest_output)

    def _request(self, source: Sequence[int], raw: bool) -> Request:
        return Request(source[: self.model.longest], self._longest(source, raw), self.not_blank)

    def _search(self, requests: Sequence[Request], options: Options) -> list[list[Hypothesis]]:
        beam, n, alpha, raw = options
        search = Search(
            requests, max(beam, n), n, alpha, MARGIN if n == 1 and not raw else math.inf
        )
        self.engine.run(search)
        return search.results()

    def _mend(self, tasks: list[_Task], found: list[list[Hypothesis]], options: Options) -> None:
        """Search again for each sentence that needs it, and put the result in `found`."""
        requests = {}
        for number, (task, best) in enumerate(zip(tasks, found, strict=True)):
            phrases, loops = self._phrases(task), any(self._loops(task, h) for h in best)
            texts = (self.target.decode(h.tokens) for h in best)
            if loops or (phrases and not all(p.pattern.search(t) for t in texts for p in phrases)):
                source = self.source.encode(task.prompted) if task.terms else task.ids
                source = task.ids if len(source) > self.model.longest else source
                rules: Constraint = Phrases(self.target, phrases) if phrases else self.not_blank
                rules = NoLoops.after(source, rules) if loops else rules
                requests[number] = self._request(source, raw=False)._replace(constraint=rules)
        if requests:
            wider = options._replace(beam=max(options.beam, _CONSTRAINED_BEAM))
            for number, best in zip(
                requests, self._search([*requests.values()], wider), strict=True
            ):
                found[number] = best or found[number]

    def _phrases(self, task: _Task) -> list[Phrase]:
        patterns = {name: _alone(name) for name, _ in task.stand_ins}
        patterns |= {term: term_pattern(term) for term in task.terms}
        return [Phrase.of(text, pattern, self.target) for text, pattern in patterns.items()]

    def _loops(self, task: _Task, one: Hypothesis) -> bool:
        if len(set(one.tokens)) + 2 > len(one.tokens):
            return False
        if len(one.tokens) >= self._longest(task.ids, raw=False):
            return True
        repeats = _repeats(self.target.decode(one.tokens))
        return repeats > 2 and repeats > _repeats(task.read)

    def _unknown(self, task: _Task, one: Hypothesis) -> list[str]:
        """Where an imported model writes its unknown token, it means what it could not read."""
        if UNKNOWN in task.ids:
            return self.source.unknown(task.read)
        return self.capitals.find(task.read, task.ids, one.tokens) if UNKNOWN in one.tokens else []

    def _draft(self, task: _Task, one: Hypothesis, unknown: Sequence[str]) -> Draft:
        text = _LINE_BREAKS_AND_CONTROLS.sub(" ", self.target.decode(one.tokens, unknown)).strip()
        text = text.upper() if task.in_capitals else text
        # Whatever the search has managed, each comes out once.
        if task.stand_ins:
            meant, text = dict(task.stand_ins), MARKER.sub("", text)
            text = _alone("|".join(meant)).sub(lambda name: meant.pop(name[0], "\0"), text)
            text = " ".join([re.sub(" ?\0", "", text), *meant.values()]).strip()
        if task.terms:
            terms = (term.upper() if task.in_capitals else term for term in task.terms)
            text = " ".join([text, *{t: t for t in terms if not term_pattern(t).search(text)}])
        # Bytes that are each no blank can still spell one, such as a no-break space.
        text = text.strip() or task.sentence
        return Draft(task.sentence, text, task.read, one.tokens, one.log_prob, one.score)


def _alone(names: str) -> re.Pattern[str]:
    return re.compile(f"(?<![0-9A-Za-zÀ-ɏ])(?:{names})(?![0-9A-Za-zÀ-ɏ])")


def _repeats(text: str) -> int:
    """The most times that up to four words stand in a row."""
    words = [text[a:b].casefold().strip(".,;:!?") for a, b in word_spans(text)]
    most = 1
    for size in range(1, 5):
        run = 0
        for word, earlier in zip(words[size:], words, strict=False):
            run = run + 1 if word == earlier else 0
            most = max(most, 1 + run // size)
    return most
