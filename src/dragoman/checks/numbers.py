"""A number or a currency that is changed, lost or new."""

from dragoman.text.doubts import Doubt, differing
from dragoman.text.languages import Languages
from dragoman.text.numbers import changed_currencies, changed_numbers


def changed_number(source: str, translation: str, languages: Languages | None) -> Doubt | None:
    return differing("number", *changed_numbers(source, translation, languages))


def changed_currency(source: str, translation: str, languages: Languages | None) -> Doubt | None:
    return differing("number", *changed_currencies(source, translation, languages))
