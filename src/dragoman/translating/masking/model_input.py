"""A sentence as the model is given it: in its usual case, and in characters that it can read.

Whatever must come out unchanged is replaced by a mask that the model copies, such as a lone
capital or a number.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from typing import NamedTuple

from dragoman.memory.glossary import Glossary
from dragoman.text.normalisation import PLAIN_PUNCTUATION
from dragoman.text.segments.coded_text import MARKER
from dragoman.text.sentences import word_and_punctuation_spans, words_and_punctuation
from dragoman.text.tokenizers.tokenizer import UNKNOWN
from dragoman.text.tokenizers.tokenizer_pair import TokenizerPair
from dragoman.translating.masking.mask_names import LETTERS
from dragoman.translating.masking.sentences import SourceSentence

_FIRST_MASK_NUMBER = 21  # models write smaller numbers as words
_LONGEST_ACRONYM = 4  # letters. A text in capitals that has no more is a name, such as NATO

_APOSTROPHES = "‘’"
_OTHER_SPACE = re.compile(r"[^\S ]")
_WORD = re.compile(r"[^\W_]+")


class Mask(NamedTuple):
    name: str  # what the model reads
    original: str  # a marker, a term's translation, or characters that the model cannot read
    is_term: bool = False
    touches_left: bool = False  # whether the space before it is only there for the model
    touches_right: bool = False


@dataclass(frozen=True)
class ModelInput:
    source: SourceSentence
    text: str
    ids: list[int]
    in_capitals: bool = False
    masks: tuple[Mask, ...] = ()
    terms: tuple[str, ...] = ()  # a glossary's translations, which the output must have
    with_terms: str = ""  # `text`, with those in the place of their sources
    respelled: tuple[tuple[str, str], ...] = ()  # names as the model reads them, and as they are
    real_ending: str | None = None
    """If a full stop was put at the end of `text`, what the translation must end in instead."""

    def display(self, text: str) -> str:
        """A part of the text or its translation, with masks and markers as the user wrote them."""
        originals = {mask.name: mask.original for mask in self.masks}
        return self.source.display(_WORD.sub(lambda word: originals.get(word[0], word[0]), text))

    @property
    def has_words(self) -> bool:
        """Whether there is anything for the model to translate."""
        if not self.masks:
            return any(map(str.isalpha, self.text))
        if any(mask.is_term for mask in self.masks):
            return True
        words = set(words_and_punctuation(self.text)) - {mask.name for mask in self.masks}
        return any(map(str.isalpha, "".join(words)))


class _ProtectedSpan(NamedTuple):
    """A stretch of the sentence that the model is not given as it is."""

    start: int
    end: int
    original: str
    is_term: bool = False


def mask_sentence(
    source: SourceSentence,
    tokenizers: TokenizerPair,
    glossary: Glossary,
    label: tuple[str, str] | None = None,
    mask_names: Iterable[str] = LETTERS,
) -> ModelInput:
    """A `label` and its translation count as a term, in place of any terms within it."""
    sentence = _composed(source.text, tokenizers)
    in_capitals = sentence.isupper() and not _is_acronym(sentence)
    spans = [_ProtectedSpan(*match, is_term=True) for match in glossary.find(sentence)]
    if label and (start := sentence.find(label[0])) >= 0:
        end = start + len(label[0])
        spans = [term for term in spans if term.end <= start or end <= term.start]
        spans.append(_ProtectedSpan(start, end, label[1], is_term=True))
    spans += [_ProtectedSpan(*marker.span(), marker[0]) for marker in MARKER.finditer(sentence)]
    if spans or in_capitals or tokenizers.source.has_unseen_character(sentence):
        return _masked_input(source, sentence, sorted(spans), in_capitals, tokenizers, mask_names)
    ids = tokenizers.source.encode(sentence)
    if UNKNOWN in ids:
        return _masked_input(source, sentence, [], in_capitals, tokenizers, mask_names)
    return ModelInput(source, sentence, ids)


def raw_input(source: SourceSentence, tokenizers: TokenizerPair) -> ModelInput:
    return ModelInput(source, source.text, tokenizers.source.encode(source.text))


def with_masks(model_input: ModelInput, translation: str) -> str:
    """A translation with markers, as the model would write it."""
    if model_input.in_capitals:
        translation = translation.capitalize()
    for mask in model_input.masks:
        before, found, after = translation.partition(mask.original)
        if found:
            left = " " * (mask.touches_left and before[-1:].isalnum())
            right = " " * (mask.touches_right and after[:1].isalnum())
            translation = before + left + mask.name + right + after
    return translation


def _is_acronym(text: str) -> bool:
    return sum(character.isalpha() or character == " " for character in text) <= _LONGEST_ACRONYM


def _composed(text: str, tokenizers: TokenizerPair) -> str:
    """A Mac or a PDF may give é as e and an accent. The model gets the form that it knows."""
    composed = unicodedata.normalize("NFC", text)
    if composed == text:
        return text
    return min(composed, text, key=lambda form: len(tokenizers.source.encode(form)))


def with_capital(text: str) -> str:
    return re.sub(r"\w", lambda first: first[0].upper(), text, count=1)


def _masked_input(
    source: SourceSentence,
    sentence: str,
    spans: list[_ProtectedSpan],
    in_capitals: bool,
    tokenizers: TokenizerPair,
    mask_names: Iterable[str],
) -> ModelInput:
    terms_words = " ".join(span.original for span in spans)
    taken = set(words_and_punctuation(f"{sentence} {terms_words}"))
    writer = _InputWriter(source, tokenizers, mask_names, taken)
    done = 0
    for start, end, original, is_term in spans:
        writer.add_text(sentence[done:start], in_capitals)
        if is_term:
            writer.add_term(sentence[start:end], original, in_capitals)
        else:
            writer.add_mask(original)
        done = end
    writer.add_text(sentence[done:], in_capitals)

    text, with_terms = "".join(writer.plain), "".join(writer.with_terms)
    if in_capitals:
        text, with_terms = with_capital(text), with_capital(with_terms)
    return ModelInput(
        source,
        text,
        tokenizers.source.encode(text),
        in_capitals,
        tuple(writer.masks),
        tuple(writer.terms),
        with_terms,
        tuple(writer.respelled),
    )


class _InputWriter:
    """Writes the model's text from left to right, with and without the terms translated."""

    def __init__(
        self,
        source: SourceSentence,
        tokenizers: TokenizerPair,
        names: Iterable[str],
        taken: set[str],
    ):
        self.tokenizers, self.names, self.taken = tokenizers, names, taken
        self.numbers = dict(source.numbers)
        self.plain: list[str] = []
        self.with_terms: list[str] = []
        self.masks: list[Mask] = []
        self.terms: list[str] = []
        self.respelled: list[tuple[str, str]] = []
        self._last_mask = 0  # where it ends among the parts

    def _add(self, text: str) -> None:
        if text:
            self.plain.append(text)
            self.with_terms.append(text)

    def add_text(self, text: str, in_capitals: bool) -> None:
        if in_capitals:
            text = re.sub(r"\bi\b", "I", text.lower())
        text = _OTHER_SPACE.sub(self._readable_space, text)
        done = 0
        for start, end, spelling in self._unreadable(text):
            self._add(text[done:start])
            if spelling:
                self._add(spelling)
                if text[start].isupper():  # any other word is there to be translated
                    self.respelled.append((spelling, text[start:end]))
            else:
                left, right = text[start - 1 : start].isalnum(), text[end : end + 1].isalnum()
                self.add_mask(text[start:end], touches=(left, right))
            done = end
        self._add(text[done:])

    def add_term(self, term: str, translation: str, in_capitals: bool) -> None:
        source, target = self.tokenizers
        if not source.can_read(term) or target.unknown_texts(translation):
            self.add_mask(translation, is_term=True)
            return
        self.terms.append(translation)
        self.plain.append(term.lower() if in_capitals else term)
        self.with_terms.append(translation)

    def add_mask(
        self, original: str, is_term: bool = False, touches: tuple[bool, bool] = (False, False)
    ) -> None:
        if not is_term and original not in self.numbers and self._join_to_last(original, touches):
            return
        if original in self.numbers:
            preferred = [] if self.numbers[original] is None else [str(self.numbers[original])]
        else:
            preferred = list(self.names)
        names = chain(preferred, map(str, count(_FIRST_MASK_NUMBER + len(self.masks))))
        name = next(name for name in names if name not in self.taken)
        self.taken.add(name)
        self.masks.append(Mask(name, original, is_term, *touches))
        self._add(" " * touches[0] + name + " " * touches[1])
        self._last_mask = len(self.plain)

    def _join_to_last(self, original: str, touches: tuple[bool, bool]) -> bool:
        """Two masks in a row become one, since a model runs X Y together."""
        between = self.plain[self._last_mask :]
        if not self.masks or len(between) > 1 or "".join(between).strip():
            return False
        last = self.masks[-1]
        if last.is_term or last.original in self.numbers:
            return False
        joined = last.original + "".join(between) + original
        self.masks[-1] = last._replace(original=joined, touches_right=touches[1])
        del self.plain[self._last_mask :], self.with_terms[self._last_mask :]
        self._add(" " * touches[1])
        self._last_mask = len(self.plain)
        return True

    def _readable_space(self, space: re.Match[str]) -> str:
        return space[0] if self.tokenizers.source.can_read(space[0]) else " "

    def _unreadable(self, text: str) -> Iterator[tuple[int, int, str]]:
        """What the model cannot read, with a spelling that is close, if there is one."""
        can_read = self.tokenizers.source.can_read
        if can_read(text):
            return
        run: tuple[int, int] | None = None  # of what has no such spelling, and the spaces within it
        for start, end in word_and_punctuation_spans(text):
            unit = text[start:end]
            spelling = unit if can_read(unit) else simplified(unit)
            if not can_read(spelling):
                run = (run[0] if run else start, end)
                continue
            if run:
                yield *run, ""
                run = None
            if spelling != unit:
                yield start, end, spelling
        if run:
            yield *run, ""


def simplified(unit: str) -> str:
    """A word without its accents, or a typewriter's quote or dash for a printer's."""
    if unit in _APOSTROPHES:
        return "'"
    if plain := PLAIN_PUNCTUATION.get(unicodedata.category(unit[0])):
        return plain
    return _without_accents(unit) or unit


def _without_accents(text: str) -> str:
    decomposed = unicodedata.normalize("NFD", text)
    return "".join(character for character in decomposed if not unicodedata.combining(character))
