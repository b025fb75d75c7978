import re
from random import Random

import pytest

from dragoman.training.preparation.augmentation import (
    Augmentation,
    with_source_in_title_case,
    without_full_stops,
)
from dragoman.training.preparation.word_dictionary import WordDictionary

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]
NOUNS = {f"{a}{b}n": f"{b}{a}x" for a in SYLLABLES[:10] for b in SYLLABLES[:10]}


def sentence_pair(rng):
    """The target has the nouns in the other order."""
    first, second = rng.sample(sorted(NOUNS), 2)
    number = rng.randint(2, 99)
    return (
        f"The {first} has {number} {second}.",
        f"Des {NOUNS[second]} {number} ont {NOUNS[first]}.",
    )


SAMPLE = [sentence_pair(Random(seed)) for seed in range(2000)]


@pytest.fixture(scope="module")
def augmentation():
    return Augmentation(SAMPLE)


def test_the_dictionary_has_the_nouns_and_no_function_words():
    assert WordDictionary(SAMPLE).translations == NOUNS


def test_a_name_is_linked_but_no_word_that_comes_twice():
    pair = "Ada has baban, baben and baben.", "Des bebax, babax et bebax ont Ada."
    links = WordDictionary(SAMPLE).links(pair)
    assert [(link.target[0], link.is_name) for link in links] == [("Ada", True), ("babax", False)]


@pytest.mark.parametrize("apostrophe", "'’")
def test_a_word_after_an_elision_is_not_linked(apostrophe):
    source = f"Ada{apostrophe}s baban has baben."
    target = f"L{apostrophe}babax d{apostrophe}Ada ont {apostrophe}bebax{apostrophe}."
    assert [link.target[0] for link in WordDictionary(SAMPLE).links((source, target))] == ["bebax"]


@pytest.mark.parametrize(
    "name",
    [
        "with_placeholders",
        "with_new_names",
        "with_new_numbers",
        "with_rare_signs",
        "with_a_word_in_capitals",
    ],
)
def test_an_altered_pair_is_still_a_right_translation(augmentation, name):
    def translated(word):
        return (
            NOUNS[word.lower()].upper()
            if word.lower() in NOUNS and word.isupper()
            else NOUNS.get(word, word)
        )

    changed = 0
    for seed, pair in enumerate(SAMPLE[:200]):
        source, target = getattr(augmentation, name)(pair, Random(seed))
        first, number, second = re.fullmatch(r"The (.+) has (\S+) (.+)\.", source).groups()
        assert target == f"Des {translated(second)} {number} ont {translated(first)}."
        changed += source != pair[0]
    assert changed > 190


def test_placeholders_are_distinct_and_mostly_in_the_order_that_translating_uses(augmentation):
    pair = "The baban has Y baben.", "Des bebax Y ont babax."
    sources = [augmentation.with_placeholders(pair, Random(seed))[0] for seed in range(60)]
    assert all(source.count("Y") == 1 for source in sources)
    assert sources.count("The X has Y Z.") > 15


def test_new_names_teach_a_letter_that_the_corpus_has_just_once():
    augmentation = Augmentation([*SAMPLE, ("Agri.", "Ağri.")])
    pairs = [augmentation.with_new_names(SAMPLE[0], Random(seed)) for seed in range(500)]
    assert all(source.count("ğ") == target.count("ğ") for source, target in pairs)
    assert sum("ğ" in source for source, _ in pairs) >= 5


def test_a_known_word_with_a_capital_is_still_translated(augmentation):
    pair = "The baban.", "Des babax."
    assert augmentation.with_a_capitalised_source_word(pair, Random(0)) == ("The Baban.", pair[1])


def test_a_quotation_is_of_another_pair_and_has_the_same_marks_on_both_sides(augmentation):
    quotation, endings = re.compile(r'(["“])(.+)([.,]["”]) (.+)'), set()
    for seed in range(30):
        altered = augmentation.after_a_quotation(("Yes.", "Oui."), Random(seed))
        source, target = map(quotation.fullmatch, altered)
        assert (f"{source[2]}.", f"{target[2]}.") in SAMPLE
        assert source.group(1, 3, 4) == (target[1], target[3], "Yes.") and target[4] == "Oui."
        endings.add(source[3])
    assert endings == {'."', ',"', ".”", ",”"}


def test_what_cannot_be_altered_stays(augmentation):
    pair = "It is 1, or 1,500 on the 2nd...", "C'est 1, ou 1 500 le 2e..."
    assert augmentation.with_new_numbers(pair, Random(0)) is None
    altered = {augmentation.alter(pair, Random(seed)) for seed in range(100)}
    unquoted = {each for each in altered if each[0].startswith("It")}
    assert unquoted == {pair, with_source_in_title_case(pair, Random(0))}
    assert all(
        s.endswith(f" {pair[0]}") and t.endswith(f" {pair[1]}") for s, t in altered - unquoted
    )
    assert without_full_stops(("A dog.", "一只狗。"), Random(0)) == ("A dog", "一只狗")
    no_words = Augmentation([("我", "1")])
    altered = {no_words.alter(("我", "1"), Random(seed)) for seed in range(100)}
    assert altered == {("我", "1"), ('"我" 我', '"1" 1'), ("“我” 我", "“1” 1")}


def test_a_sign_that_the_corpus_has_is_left_to_it():
    sample = [(f'"{source}"', f"« {target} »") for source, target in SAMPLE]
    augmentation, pair = Augmentation(sample), ("The baban.", "Des babax.")
    targets = "".join(augmentation.with_rare_signs(pair, Random(seed))[1] for seed in range(50))
    assert ('"' in targets, "(" in targets) == (False, True)
