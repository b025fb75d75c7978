"""A model that makes exactly the mistakes that a test writes for it, behind the real search."""

from array import array
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dragoman import Translator
from dragoman.memory.resources import Resources
from dragoman.runtime.engines.engine import EngineSettings
from dragoman.runtime.loaded_model import LoadedModel
from dragoman.spec.bundle import Bundle
from dragoman.spec.config import ModelConfig
from dragoman.text.tokenizers.tokenizer import END, Tokenizer
from dragoman.text.tokenizers.tokenizer_pair import TokenizerPair
from dragoman.translating.routing.router import Router
from support.run_alone import run_alone

ANY_OTHER = "any other source"
UNLIKELY = -8.0  # the log-probability of a token that the script doesn't have


class Line(NamedTuple):
    """One translation that the model can write."""

    text: str
    cost: float = 0.0  # minus its log-probability
    skips: str = ""  # words of the source that it never looks at
    is_hidden: bool = False  # the search doesn't find it, but it is likely if it is forced


class ScriptedEngine:
    name = "scripted"

    def __init__(self, script, tokenizer):
        self.tokenizer, self.searches = tokenizer, []
        self.script = {
            source: [Line(line) if isinstance(line, str) else line for line in lines]
            for source, lines in script.items()
        }

    def run(self, requests, on_finish=None):
        self.searches.append([self.tokenizer.decode(request.source) for request in requests])
        stepper = ScriptedStepper(self.script, self.tokenizer)
        return run_alone(stepper, requests, on_finish=on_finish)


class ScriptedStepper:
    def __init__(self, script, tokenizer):
        self.script, self.tokenizer, self.rows = script, tokenizer, []

    def admit(self, sources):
        self.rows += [(tuple(source), ()) for source in sources]

    def reorder(self, rows):
        self.rows = [self.rows[row] for row in rows]

    def _lines(self, source, written):
        """Those that start with what is written, cheapest first, each with its next token."""
        lines = self.script.get(self.tokenizer.decode(source), self.script.get(ANY_OTHER, []))
        spelt = [(line, (*self.tokenizer.encode(line.text), END)) for line in lines]
        fitting = [
            (line, ids[len(written)]) for line, ids in spelt if ids[: len(written)] == written
        ]
        return sorted(fitting, key=lambda entry: entry[0].cost)

    def step(self, tokens, choices, best):
        self.rows = [(s, (*past, t)) for (s, past), t in zip(self.rows, tokens, strict=True)]
        options = []
        for (source, past), choice in zip(self.rows, choices, strict=True):
            lines = self._lines(source, past[1:])
            paid = lines[0][0].cost if lines and past[1:] else 0.0
            scores = {token: paid - line.cost for line, token in reversed(lines)}
            visible = [token for line, token in lines if not line.is_hidden]
            offered = visible or [token for _, token in lines] or [END, 3 + ord("?")]
            permitted = [
                token
                for token in offered
                if token not in choice.banned
                and (choice.allowed is None or token in choice.allowed)
            ]
            options.append(
                {t: scores.get(t, UNLIKELY) for t in (*permitted, *choice.always_scored)}
            )
        return options

    def cross_attention(self, rows):
        return [self._attention(*self.rows[row]) for row in rows]

    def _attention(self, source, past):
        """Even, over all of the source but what the likeliest line skips."""
        lines = self._lines(source, past[1:])
        skipped = self.tokenizer.encode(lines[0][0].skips) if lines and lines[0][0].skips else []
        start = next(
            (n for n in range(len(source)) if list(source[n:][: len(skipped)]) == skipped), 0
        )
        weights = [float(not start <= n < start + len(skipped)) for n in range(len(source))]
        return array("f", [weight / (sum(weights) or 1) for weight in weights] + [0]).tobytes()


@cache
def _tokenizer(texts):
    return Tokenizer.learn(list(texts) * 3, 2000)


class ScriptedModel(LoadedModel):
    """Its model writes, for each source, only the script's lines."""

    def __init__(self, script, languages, prefixes=None):
        lines = [getattr(line, "text", line) for choices in script.values() for line in choices]
        tokenizer = _tokenizer((*script, *lines))
        config = ModelConfig(vocab_size=len(tokenizer))
        tokenizers = TokenizerPair(tokenizer, tokenizer).with_extra_characters(None)
        self.metadata = Bundle(config, tokenizers, languages, 100, {}, {}, prefixes or {})
        self.folder, self.settings = Path("scripted"), EngineSettings()
        self.is_handed_out = False
        self.path = self.folder
        self._engine = self._float32_engine = ScriptedEngine(script, tokenizer)

    def check(self):
        """It has no files."""

    def open(self):
        return self._engine

    def size(self, with_float32=False):
        return 1


def together(*models, glossary=None, memory=None, source=None, to=None, encoder=None):
    return Translator(
        Router(models, Resources(glossary, memory, "utf-8"), source, [to] if to else [], encoder)
    )


def scripted(script, glossary=None, memory=None, languages=("en", "de")):
    return together(ScriptedModel(script, languages), glossary=glossary, memory=memory)


def best(translator, text):
    """Its text, and the kinds of its doubts."""
    ((found,),) = translator.nbest([text], 1)
    return found.text, [doubt.kind for doubt in found.doubts]


def searches(translator):
    """The sources of each search so far."""
    return translator.models[0].engine.searches
