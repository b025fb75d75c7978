"""The tokenizer of an imported model that has a Hugging Face `tokenizer.json`.

dragoman needs UNKNOWN, END and START at fixed ids, so those tokens swap ids with others. In this
module, `hf_id` is an id of the original vocabulary, and `token` is one of dragoman's.
"""

import codecs
import re
from array import array
from collections.abc import Mapping, Sequence
from typing import Any

from dragoman.system.fork_safety import fork_safe_cached_property
from dragoman.text.tokenizers.tokenizer import (
    DECODER_MARK,
    END,
    START,
    TEXT_MARK,
    UNKNOWN,
    Tokenizer,
    piece_bytes,
)

_BLANK = re.compile(rb"[\s\x00-\x1f\x7f]*")

# A byte-level vocabulary writes each byte as a character: itself if that is visible, and else one
# from U+0100 on.
_VISIBLE = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_CHARACTERS_TO_BYTES = dict(enumerate(sorted(set(range(256)) - _VISIBLE), start=0x100))


def swapped_ids(special: Sequence[int]) -> dict[int, int]:
    """The original id of each swapped token, from the original ids of UNKNOWN, END and START."""
    hf_ids = dict(enumerate(special))
    displaced = [token for token in range(len(special)) if token not in special]
    vacated = [token for token in special if token >= len(special)]
    return hf_ids | dict(zip(vacated, displaced, strict=True))


class HuggingFaceTokenizer(Tokenizer):
    """Special tokens are read from the prefix alone. In a user's text, their names are plain text.

    `settings` is stored in the model folder. It holds the vocabulary's `size`, the original's
    `their_size`, the original ids of the three `special` tokens, and perhaps `prefix`, `plain`,
    `chat`, `mask` and `endings`, which set the attributes of `Tokenizer`. A special token that the
    original lacks has an id from `their_size` on, and stands for no text.
    """

    extra_characters = None  # what an imported model has read is not known

    def __init__(self, model: bytes, settings: Mapping[str, Any]):
        import tokenizers  # it is slow to import, and most translators don't need it

        try:
            self.library = library = tokenizers.Tokenizer.from_buffer(model)
        except Exception as error:  # the library has no class for its errors
            raise ValueError(error) from None
        library.no_truncation()
        library.no_padding()
        library.encode_special_tokens = True
        self.model = model
        self._added_tokens = library.get_added_tokens_decoder()
        self._decoder_kinds = re.findall(r"ByteLevel|WordPiece", repr(library.decoder))
        self._configure(settings)

    def with_settings(self, settings: Mapping[str, Any]) -> "HuggingFaceTokenizer":
        """A copy with other settings. It shares the vocabulary, which is slow to load."""
        tokenizer = self._copy()
        for cached in ("pieces", "blank_ids", "newline_ids"):
            vars(tokenizer).pop(cached, None)
        tokenizer._configure(settings)
        return tokenizer

    def _configure(self, settings: Mapping[str, Any]) -> None:
        self.settings, self._size = settings, int(settings["size"])
        self._hf_size = int(settings.get("their_size", self._size))
        self._to_hf_id = swapped_ids(settings["special"])
        self._from_hf_id = {hf_id: token for token, hf_id in self._to_hf_id.items()}
        self.prefix, self.base_prefix = settings.get("prefix", ""), settings.get("plain", "")
        self.chat_prefix, self.mask = settings.get("chat"), settings.get("mask", UNKNOWN)
        self.stop_ids = tuple(settings.get("endings", ()))
        self.unwritable = (START,) if self._piece(UNKNOWN) else (UNKNOWN, START)

        self._special_ids = {DECODER_MARK: START} | {
            added.content: self._from_hf_id.get(hf_id, hf_id)
            for hf_id, added in self._added_tokens.items()
            if added.special and hf_id < self._hf_size
        }
        longest_first = sorted(self._special_ids, key=len, reverse=True)
        self._special_name = re.compile(f"({'|'.join(map(re.escape, longest_first))})")

    def __len__(self) -> int:
        return self._size

    def clear_word_cache(self) -> None:
        pass

    def _piece(self, token: int) -> str:
        hf_id = self._to_hf_id.get(token, token)
        return self.library.id_to_token(hf_id) or "" if hf_id < self._hf_size else ""

    @fork_safe_cached_property
    def pieces(self) -> Sequence[str]:
        return list(map(self._piece, range(len(self))))

    def encode(self, text: str) -> list[int]:
        before, _, after = self.prefix.partition(TEXT_MARK)
        *head, start = self._special_name.split(before)  # texts and special tokens, by turns
        end, *tail = self._special_name.split(after)
        ids = []
        for number, part in enumerate([*head, start + text + end, *tail]):
            ids += [self._special_ids[part]] if number % 2 else self._encode_text(part)
        return ids

    def _encode_text(self, text: str) -> list[int]:
        ids = self.library.encode(text, add_special_tokens=False).ids if text else []
        return [self._text_token(hf_id) for hf_id in ids]

    def _text_token(self, hf_id: int) -> int:
        """UNKNOWN for a special token, which a unigram vocabulary may find in a user's text."""
        added = self._added_tokens.get(hf_id)
        is_special = (added is not None and added.special) or hf_id >= self._hf_size
        return UNKNOWN if is_special else self._from_hf_id.get(hf_id, hf_id)

    def encode_phrase(self, text: str) -> list[int]:
        return self._encode_text(f" {text}" if "ByteLevel" in self._decoder_kinds else text)

    def encode_continuation(self, text: str) -> list[int]:
        return self._encode_text(text)

    def encode_all(self, texts: Sequence[str]) -> list[bytes]:
        return [array("I", self.encode(text)).tobytes() for text in texts]

    def unknown_texts(self, text: str) -> list[str]:
        encoding = self.library.encode(text, add_special_tokens=False)
        spans = zip(map(self._text_token, encoding.ids), encoding.offsets, strict=True)
        return [text[start:end] for token, (start, end) in spans if token == UNKNOWN]

    def _is_special(self, token: int) -> bool:
        added = self._added_tokens.get(self._to_hf_id.get(token, token))
        return token in (END, START) or not self._piece(token) or bool(added and added.special)

    def is_blank(self, token: int) -> bool:
        is_a_letter = token == UNKNOWN and token not in self.unwritable
        return not is_a_letter and bool(_BLANK.fullmatch(self.utf8(token)))

    def utf8(self, token: int) -> bytes:
        if self._is_special(token):
            return b""
        piece = self._piece(token)
        if self._to_hf_id.get(token, token) in self._added_tokens:
            return piece.encode()
        if "ByteLevel" in self._decoder_kinds:
            return piece.translate(_CHARACTERS_TO_BYTES).encode("latin-1", errors="replace")
        if "WordPiece" in self._decoder_kinds:
            return (piece[2:] if piece.startswith("##") else f" {piece}").encode()
        return piece_bytes(piece)

    def spell(self, ids: Sequence[int], unknown: Sequence[str] = ()) -> list[str]:
        unknowns, decoder = iter(unknown), codecs.getincrementaldecoder("utf-8")("replace")

        def name(token: int) -> str:
            if token == UNKNOWN:
                return next(unknowns, "⁇")
            if self._is_special(token):
                return self._piece(token) or "<s>"
            return decoder.decode(self.utf8(token))

        return list(map(name, ids))

    def decode(self, ids: Sequence[int], unknown: Sequence[str] = ()) -> str:
        unknowns = iter(unknown)
        shown = [token for token in ids if token == UNKNOWN or not self._is_special(token)]
        pieces = [next(unknowns, "") if token == UNKNOWN else self._piece(token) for token in shown]
        decoder = self.library.decoder
        return decoder.decode([*filter(None, pieces)]) if decoder else " ".join(pieces)
