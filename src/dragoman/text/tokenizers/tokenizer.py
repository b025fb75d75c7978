"""The tokenizer of a model that dragoman trains, which is also the base class of the others.

It is one SentencePiece model for both languages, and loses no character.
"""

import codecs
import copy
import io
import math
import re
from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise, takewhile
from operator import eq
from typing import Any, NamedTuple, Self

import sentencepiece

from dragoman.system.errors import DragomanError
from dragoman.system.fork_safety import fork_safe_cached_property
from dragoman.system.machine import available_cores

END = 1
"""The id that ends every sentence."""
START = 2
"""The id that the decoder reads first."""
UNKNOWN = 0
"""Only an imported model uses it. In our vocabularies, bytes spell every unseen character."""

TEXT_MARK = "{text}"
"""In a prefix, it marks the place of the text, if that is not the end."""
DECODER_MARK = "{decoder}"
"""In an imported model's prefix, it stands for START. What follows it is the decoder's prompt."""

_MAX_ATTENTION_TOKENS = 256  # on a side. A picture of more cannot be read

_WORD_CACHE_BYTES = 200_000_000  # past about this much, the cache of encoded words is emptied
_CACHE_ENTRY_BYTES = 150  # what Python needs for an entry, besides its characters and ids
_RESERVED_IDS = 3 + 256  # END, START and UNKNOWN, and one for each byte

# The trainer aborts on a word of 65,536 characters, and learns nothing more from a long line.
_LONGEST_TRAINING_LINE = 2000  # characters
_LONGEST_TRAINING_BYTES = 1 << 15  # more than such a line can have, so that none is skipped

_BLANK = re.compile(r"[\s\x00-\x1f\x7f]*")
_BYTE_PIECE = re.compile("<0x([0-9A-F]{2})>")

# SentencePiece writes a space as ▁, and so would turn a real ▁ into a space. That one is
# spelt with a noncharacter instead, which in its turn is doubled.
ESCAPES = {"▁": "\ufdd0_", "\ufdd0": "\ufdd0\ufdd0"}
_UNESCAPES = {escaped: plain for plain, escaped in ESCAPES.items()}
_TO_ESCAPE, _ESCAPED = re.compile("|".join(ESCAPES)), re.compile("|".join(_UNESCAPES))


def _escape(text: str) -> str:
    return _TO_ESCAPE.sub(lambda match: ESCAPES[match[0]], text)


@lru_cache(maxsize=1)  # the two sides of an imported model often share one
def _load_processor(model: bytes) -> Any:
    processor = sentencepiece.SentencePieceProcessor()
    processor.load_from_serialized_proto(model)
    return processor


def piece_bytes(piece: str) -> bytes:
    """The UTF-8 of one of SentencePiece's pieces, such as ▁dog or the single byte <0xC3>."""
    byte = _BYTE_PIECE.fullmatch(piece)
    return bytes.fromhex(byte[1]) if byte else piece.replace("▁", " ").encode()


def with_text_mark(prefix: str) -> str:
    """The prefix with TEXT at its end, unless it has it, so that more can follow the text."""
    return prefix if TEXT_MARK in prefix else prefix + TEXT_MARK


def _common_prefix_length(first: Sequence[int], second: Sequence[int]) -> int:
    return len(list(takewhile(bool, map(eq, first, second))))


class TokenizedText(NamedTuple):
    """A text with its token ids, and the text of each token."""

    text: str
    ids: Sequence[int]
    tokens: list[str]  # what each id stands for


def check_fits_attention_view(side: str, text: str, ids: Sequence[int], longest: int) -> None:
    """Refuse to show attention for a text that is blank, or too long for the page or the model."""
    limit = min(_MAX_ATTENTION_TOKENS, longest)
    if not text or len(ids) > limit:
        state = f"has {len(ids):,} tokens" if text else "is blank"
        raise DragomanError(f"the {side} {state}. Give one of 1 to {limit} tokens.")


class Tokenizer:
    """`decode(encode(text)) == text`, for any text."""

    prefix = ""
    """What is put before every text, or around it, to tell the model what to do with it."""
    base_prefix = ""
    """The prefix without any instruction: only the special tokens that the model always expects."""
    chat_prefix: str | None = None
    """The prefix that makes a text a user's message to a chat model."""
    suffix_ids: tuple[int, ...] = ()
    """The tokens after every text. A decoder-only translator has START after its source."""
    mask = UNKNOWN
    """The mask token, for fill-mask. A vocabulary that we learn has no other use for UNKNOWN."""
    stop_ids: tuple[int, ...] = ()
    """The tokens that end a text as END does."""
    unwritable: tuple[int, ...] = (UNKNOWN, START)
    """The tokens that a search must never choose."""
    extra_characters: str | None = ""
    """Those that only bytes spell, but that the model has read in fine-tuning. None is for any."""

    def __init__(self, model: bytes):
        self.model = model
        self._processor = _load_processor(model)
        self.clear_word_cache()

    def with_prefix(self, prefix: str) -> Self:
        tokenizer = self._copy()
        tokenizer.prefix = prefix
        return tokenizer

    def with_suffix_ids(self, *tokens: int) -> Self:
        tokenizer = self._copy()
        tokenizer.suffix_ids = tokens
        return tokenizer

    def with_extra_characters(self, characters: Iterable[str] | None) -> Self:
        """For a model that has also read these, or with None, any."""
        tokenizer = self._copy()
        if characters is None or self.extra_characters is None:
            tokenizer.extra_characters = None
        else:
            unseen = filter(self.has_unseen_character, set(characters))
            tokenizer.extra_characters = "".join(sorted({*self.extra_characters, *unseen}))
        return tokenizer

    def _copy(self) -> Self:
        tokenizer = copy.copy(self)
        for cached in ("_surrounding_ids", "_seen_characters"):
            vars(tokenizer).pop(cached, None)
        return tokenizer

    def _apply_prefix(self, text: str) -> str:
        before, _, after = self.prefix.partition(TEXT_MARK)
        return before + text + after

    def clear_word_cache(self) -> None:
        """Empty the cache of encoded words that `encode_all` fills."""
        self._word_cache: dict[str, bytes] = {}
        self._word_cache_bytes = 0

    @fork_safe_cached_property
    def pieces(self) -> Sequence[str]:
        pieces: list[str] = self._processor.id_to_piece(list(range(len(self))))
        return pieces

    @fork_safe_cached_property
    def _seen_characters(self) -> frozenset[str]:
        characters = (piece.replace("▁", " ") for piece in self.pieces if len(piece) == 1)
        return frozenset(chain(characters, self.extra_characters or ""))

    def has_unseen_character(self, text: str) -> bool:
        """Bytes can spell one, but a model that has never read those bytes makes up a sentence."""
        return self.extra_characters is not None and not self._seen_characters.issuperset(text)

    def can_read(self, text: str) -> bool:
        return not (self.has_unseen_character(text) or self.unknown_texts(text))

    def is_blank(self, token: int) -> bool:
        """Whether the token shows nothing: a space, a control character or a special token."""
        piece = self.pieces[token]
        if token == UNKNOWN or piece.lstrip("▁")[:1].isalnum():
            return False
        return bool(_BLANK.fullmatch(self.decode([token])))

    @fork_safe_cached_property
    def blank_ids(self) -> list[int]:
        return list(filter(self.is_blank, range(len(self))))

    @fork_safe_cached_property
    def newline_ids(self) -> list[int]:
        return [token for token in range(len(self)) if b"\n" in self.utf8(token)]

    @classmethod
    def learn(cls, texts: Sequence[str], size: int, tags: Sequence[str] = ()) -> "Tokenizer":
        """A byte-pair vocabulary of about `size` tokens, with one for each of the `tags`.

        It is smaller when the text runs out of pairs to merge, and larger when the text's
        characters alone would not fit.
        """
        texts = [_escape(text[:_LONGEST_TRAINING_LINE]) for text in texts]
        fixed_tokens = _RESERVED_IDS + len(tags) + len(set("".join(texts)) | {" "})
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([*texts, "a"]),  # it fails if it finds no line to use
            model_writer=model,
            model_type="bpe",
            vocab_size=max(size, fixed_tokens + 1),
            hard_vocab_limit=False,
            character_coverage=1.0,
            byte_fallback=True,
            user_defined_symbols=[f"▁{tag}" for tag in tags],
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            max_sentence_length=_LONGEST_TRAINING_BYTES,
            unk_id=UNKNOWN,
            eos_id=END,
            bos_id=START,
            minloglevel=2,
        )
        return cls(model.getvalue())

    def __len__(self) -> int:
        return len(self._processor)

    def encode(self, text: str) -> list[int]:
        """The ids of `text`, without START or END."""
        ids: list[int] = self._processor.encode(_escape(self._apply_prefix(text)))
        return [*ids, *self.suffix_ids]

    def encode_phrase(self, text: str) -> list[int]:
        """The ids that a phrase has within a sentence, after a space."""
        return self.encode(text)

    def encode_continuation(self, text: str) -> list[int]:
        """The ids of a text that follows another token. No space is added before it."""
        anchor = "\x01"  # no vocabulary joins it with what follows
        ids: list[int] = self._processor.encode(anchor + _escape(text))
        return ids[len(self._processor.encode(anchor)) :]

    def encode_all(self, texts: Sequence[str]) -> list[bytes]:
        """`encode` for a corpus. No text may be empty, and its ids are packed as 32-bit numbers.

        No token spans a space, so a word is encoded once and cached. The new words of each
        call are encoded on all cores.
        """
        if not self._word_cache or self._word_cache_bytes > _WORD_CACHE_BYTES:
            # A space that no word follows is a token of its own.
            self._word_cache = {"": array("I", self._processor.encode(" ")[:1]).tobytes()}
            self._word_cache_bytes = 0
        sentences = [self._apply_prefix(text).split(" ") for text in texts]
        new_words = list(set(chain.from_iterable(sentences)).difference(self._word_cache))
        encoded = self._processor.encode(
            [_escape(word) for word in new_words], num_threads=available_cores()
        )
        for word, ids in zip(new_words, encoded, strict=True):
            self._word_cache[word] = array("I", ids).tobytes()
            self._word_cache_bytes += _CACHE_ENTRY_BYTES + 2 * len(word) + 4 * len(ids)
        closing = array("I", self.suffix_ids).tobytes()
        return [b"".join(map(self._word_cache.__getitem__, words)) + closing for words in sentences]

    def text_span(self, ids: Sequence[int]) -> slice:
        """The slice of `ids` that encodes the text itself, without what the prefix adds."""
        if not (self.prefix or self.suffix_ids):
            return slice(0, len(ids))
        before, after = self._surrounding_ids
        start = _common_prefix_length(before, ids)
        return slice(start, len(ids) - _common_prefix_length(after, ids[start:][::-1]))

    def split_to_fit(self, ids: list[int], limit: int) -> list[list[int]]:
        """Split an encoded text into equal parts of up to `limit` tokens, each with the prefix."""
        if len(ids) <= limit:
            return [ids]
        span = self.text_span(ids)
        before, text_ids, after = ids[: span.start], ids[span], ids[span.stop :]
        count = math.ceil(len(text_ids) / max(1, limit - len(before) - len(after)))
        cuts = [len(text_ids) * number // count for number in range(count + 1)]
        return [before + text_ids[start:end] + after for start, end in pairwise(cuts)]

    @fork_safe_cached_property
    def _surrounding_ids(self) -> tuple[Sequence[int], Sequence[int]]:
        """The ids that come before any text, and those that come after it, in reverse order."""
        if TEXT_MARK not in self.prefix:
            return self.with_suffix_ids().encode(""), self.suffix_ids[::-1]
        # They are what the encodings of two unlike texts have in common.
        letter_ids, digit_ids = self.encode("a"), self.encode("0")
        before = letter_ids[: _common_prefix_length(letter_ids, digit_ids)]
        return before, letter_ids[::-1][: _common_prefix_length(letter_ids[::-1], digit_ids[::-1])]

    def unknown_texts(self, text: str) -> list[str]:
        """What each UNKNOWN of `encode(text)` stands for."""
        return []

    def tokenize(self, text: str) -> TokenizedText:
        ids = self.encode(text)
        return TokenizedText(text, ids, self.spell(ids, self.unknown_texts(text)))

    def spell(self, ids: Sequence[int], unknown: Sequence[str] = ()) -> list[str]:
        """Each token's text, with its space. A character's last byte token gets all of it."""
        pieces = self.pieces
        texts = [pieces[token].replace("▁", " ") for token in ids]
        if UNKNOWN not in ids and "<0x" not in "".join(texts):
            return texts
        unknowns, decoder = iter(unknown), codecs.getincrementaldecoder("utf-8")("replace")
        return [
            next(unknowns, "⁇") if token == UNKNOWN else decoder.decode(self.utf8(token))
            for token in ids
        ]

    def utf8(self, token: int) -> bytes:
        """The bytes that a token stands for, which may be only a part of a character."""
        return piece_bytes(self.pieces[token])

    def decode(self, ids: Sequence[int], unknown: Sequence[str] = ()) -> str:
        """Each UNKNOWN is spelt as the next of `unknown`, or else left out."""
        return _ESCAPED.sub(lambda match: _UNESCAPES[match[0]], self._processor.decode(list(ids)))
