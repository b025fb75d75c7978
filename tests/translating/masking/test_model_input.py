"""Characters that a vocabulary lacks, on the way in and on the way out."""

import string
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.character_tokenizer import imported_tokenizer

from dragoman.memory.glossary import Glossary
from dragoman.text.tokenizers.tokenizer import UNKNOWN, Tokenizer
from dragoman.text.tokenizers.tokenizer_pair import TokenizerPair
from dragoman.translating.masking.model_input import mask_sentence, raw_input
from dragoman.translating.masking.sentences import SourceSentence
from dragoman.translating.masking.unknown_tokens import LetterGuesser
from dragoman.translating.masking.unmask import unmask

TOKENIZER = imported_tokenizer("äöüßéèàçêâîș")
LEARNED = Tokenizer.learn([string.ascii_letters, string.digits, 'It\'s "so", - (yes)? Café.'], 400)
with_either_vocabulary = pytest.mark.parametrize("tokenizer", [TOKENIZER, LEARNED])


def prepared(text, tokenizer=TOKENIZER, label=None):
    tokenizers = TokenizerPair(tokenizer, tokenizer)
    return mask_sentence(SourceSentence(text), tokenizers, Glossary(), label)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("The doctors in 北京 like it.", "The doctors in X like it."),
        ("It is ₩30,000 a month.", "It is X 30,000 a month."),
        ("Dvořák was in Łódź.", "Dvorak was in X."),
        ("He said “no” — twice.", 'He said "no" - twice.'),
    ],
)
@with_either_vocabulary
def test_the_model_reads_only_what_it_can_spell(tokenizer, text, read):
    assert prepared(text, tokenizer).text == read


@with_either_vocabulary
@given(st.lists(st.sampled_from(["a", "Tea", " ", "北京", "₩", "§", "Dvořák", "5", ".", "X"])))
def test_a_model_that_copies_gives_every_unreadable_character_back(tokenizer, parts):
    text = f"The {''.join(parts)} end"
    model_input = prepared(text, tokenizer)
    assert UNKNOWN not in model_input.ids
    assert not any(tokenizer.pieces[token].startswith("<0x") for token in model_input.ids)
    restored = unmask(model_input, model_input.text)
    assert not restored.misplaced
    for character in "北₩§":
        assert restored.text.count(character) == text.count(character)


def test_a_name_gets_its_accents_back_and_a_sign_its_number():
    assert unmask(prepared("Dvořák paid ₩30."), "Dvorak zahlte X 30.").text == "Dvořák zahlte ₩30."


@cache
def speller(language):
    return LetterGuesser(TOKENIZER, language)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Änderungen speichern"),
        ("de-AT", "Österreich hat Öl und Ärzte."),
        ("fr", "À propos de nous"),
        ("fr", "Un bon cœur, une sœur naïve et des œufs à Noël."),
        ("fr", "Œuvre"),
        ("fr", "Ça va. Être là."),
        ("ro", "Și el"),
    ],
)
def test_a_lost_letter_is_found_from_the_languages_words(language, text):
    tokens = TOKENIZER.encode(text)
    spelling = speller(language).guess(tokens)
    assert UNKNOWN in tokens
    assert (TOKENIZER.decode(tokens, spelling.letters), spelling.is_sure) == (text, True)


@pytest.mark.parametrize(("language", "text"), [("de", "Señor"), ("fr", "Qxñzk"), ("xx", "Öl")])
def test_a_letter_that_no_word_tells_is_left_out_and_never_sure(language, text):
    assert speller(language).guess(TOKENIZER.encode(text)) == (("",), False)


@pytest.mark.parametrize(("language", "text"), [("de", "gemäß § 2"), ("fr", "À 5 heures")])
def test_a_lone_character_before_a_number_is_a_section_sign_unless_it_is_a_word(language, text):
    tokens = TOKENIZER.encode(text)
    assert TOKENIZER.decode(tokens, speller(language).guess(tokens).letters) == text


def test_a_mark_or_space_that_the_corpus_lacked_is_read_in_its_plain_form():
    assert prepared("It’s “so” –\tyes\u202f?", LEARNED).text == 'It\'s "so" - yes ?'
    with_a_dash = Tokenizer.learn(["A dog — no - yes."], 300)
    assert prepared("A dog — no.", with_a_dash).text == "A dog — no."
    raw = raw_input(SourceSentence("It’s “so”"), TokenizerPair(LEARNED, LEARNED))
    assert raw.ids == LEARNED.encode("It’s “so”")


@pytest.mark.parametrize(
    ("extra", "read"), [("–\u202f", "A – X\u202f?"), (None, "A – 北京\u202f?")]
)
def test_what_a_model_has_read_in_fine_tuning_stays(extra, read):
    assert prepared("A – 北京\u202f?", LEARNED.with_extra_characters(extra)).text == read


def test_a_label_is_found_by_its_own_marks_though_the_model_cannot_read_them():
    read = prepared("Open Ada’s page – now.", LEARNED, label=("Ada’s page", "Seite"))
    assert unmask(read, read.text).text == "Open Seite - now."
