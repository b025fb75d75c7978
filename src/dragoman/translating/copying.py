"""Words that a translation has merely copied from its source."""

import re

_LETTERS = re.compile(r"[^\W\d_]+")
_PROSE_WORD = re.compile(r"(?<![\w/\\$#@])(?<!\w\.)[^\W\d_]+(?![\w/\\]|\.\w)")
"""Letters that are no part of a name such as file.txt, a/b, $HOME or IPv6."""

_SHORTEST_WORD = 3  # letters. Shorter ones are often alike in two languages
_SHORTEST_RUN = 4  # words in a row
_SMALL_WORDS = 3  # that such a run must have, or it is a name or a title
_MOST_OF_A_LABEL = 0.7  # of a short text's words, of which one must be small


def copied_words(source: str, translation: str) -> str:
    """The source if all of it is copied, or else its longest copied stretch of prose, if any."""
    words = list(_LETTERS.finditer(source))
    theirs = [word[0].casefold() for word in words]
    ours = _LETTERS.findall(translation.casefold())
    if theirs == ours:
        return source if any(map(is_ordinary, prose_words(source))) else ""

    pairs = set(zip(ours, ours[1:], strict=False))
    start, best = 0, ""
    for end in range(1, len(words) + 1):
        if end < len(words) and (theirs[end - 1], theirs[end]) in pairs:
            continue
        if end - start > 1:
            stretch = source[words[start].start() : words[end - 1].end()]
            if len(stretch) > len(best) and _is_prose(stretch, end - start, len(words)):
                best = stretch
        start = end
    return best


def prose_words(text: str) -> list[str]:
    return _PROSE_WORD.findall(text)


def is_ordinary(word: str) -> bool:
    """Not an acronym or a name such as CloseDate. In a script without capitals, any word is."""
    if word.lower() == word.upper():
        return True
    return len(word) >= _SHORTEST_WORD and word[1:].islower()


def _is_prose(stretch: str, length: int, of: int) -> bool:
    small = sum(word.islower() and len(word) > 1 for word in prose_words(stretch))
    if length >= _SHORTEST_RUN and small >= _SMALL_WORDS:
        return True
    return length >= _MOST_OF_A_LABEL * of and small > 0
