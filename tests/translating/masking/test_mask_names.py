"""A placeholder's mask is a letter, unless the model copies an acronym far more readily."""

from unittest.mock import Mock

import pytest

from dragoman.memory.glossary import Glossary
from dragoman.runtime.search.interfaces import Hypothesis
from dragoman.text.tokenizers.tokenizer import Tokenizer
from dragoman.text.tokenizers.tokenizer_pair import TokenizerPair
from dragoman.translating.masking.mask_names import MaskNames
from dragoman.translating.masking.model_input import mask_sentence
from dragoman.translating.masking.sentences import SourceSentence
from dragoman.translating.masking.unmask import unmask

TOKENIZER = Tokenizer.learn(["the TV and the CD and the EU"] * 20, 400)
TOKENIZERS = TokenizerPair(TOKENIZER, TOKENIZER).with_extra_characters(None)
FIRST, SECOND = "\U000f0000", "\U000f0001"


def model_that_copies(**log_probs):
    def run(requests):
        names = [TOKENIZER.decode(request.prefix) for request in requests]
        return [[Hypothesis((), log_probs.get(name, -20.0), 0.0)] for name in names]

    return Mock(run=Mock(side_effect=run))


def masked(text, names):
    return mask_sentence(SourceSentence(text), TOKENIZERS, Glossary(), mask_names=names)


@pytest.mark.parametrize(
    ("letter", "expected"), [(-3, "X and Y"), (-9, "CD and X"), (-15, "CD and TV")]
)
def test_only_acronyms_that_are_far_likelier_than_a_letter_come_before_it(letter, expected):
    names = MaskNames(TOKENIZERS, model_that_copies(X=letter, CD=-1, TV=-4))
    model_input = masked(f"{FIRST} and {SECOND}", names)
    assert model_input.text == expected
    assert unmask(model_input, expected).text == f"{FIRST} and {SECOND}"


def test_an_acronym_of_the_sentence_is_no_mask():
    names = MaskNames(TOKENIZERS, model_that_copies(CD=-1, TV=-4))
    assert masked(f"the CD and {FIRST}", names).text == "the CD and TV"


def test_the_model_is_asked_once_and_only_for_a_mask():
    model = model_that_copies(CD=-1)
    names = MaskNames(TOKENIZERS, model)
    masked("NO MASK IN HERE", names)
    assert model.run.call_count == 0
    masked(FIRST, names), masked(SECOND, names)
    assert model.run.call_count == 1
