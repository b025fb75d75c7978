import pytest
from support.scripted_model import scripted

from dragoman.translating.masking.elision import with_elisions_closed


@pytest.mark.parametrize(
    ("language", "written", "expected"),
    [
        ("fr", "L' élection d’ Obama, jusqu' à l'aube.", "L'élection d’Obama, jusqu'à l'aube."),
        ("fr-CA", "Il dit qu' Ada va.", "Il dit qu'Ada va."),
        ("it", "Un po' dell' Ohio.", "Un po' dell'Ohio."),
        ("fr", "Le 'plan D' est d' Ada.", "Le 'plan D' est d'Ada."),
        ("fr", "Le ‘plan d’eau D’ est là.", "Le ‘plan d’eau D’ est là."),
        ("fr", "Le Teachers' Union.", "Le Teachers' Union."),
        ("en", "Press l' now.", "Press l' now."),
        ("", "l' Obama", "l' Obama"),
    ],
)
def test_only_an_elided_word_is_joined_to_the_next(language, written, expected):
    assert with_elisions_closed(written, language) == expected


def test_the_bare_decoder_keeps_what_the_model_wrote():
    translator = scripted({"Obama's dog.": ["Le chien d' Obama."]}, languages=("en", "fr"))
    assert translator.translate("Obama's dog.") == "Le chien d'Obama."
    assert translator.translate("Obama's dog.", raw=True) == "Le chien d' Obama."
