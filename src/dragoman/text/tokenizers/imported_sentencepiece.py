"""The tokenizer for one side of an imported SentencePiece model, such as Marian or T5."""

import re
from array import array
from collections.abc import Sequence

from dragoman.system.fork_safety import fork_safe_cached_property
from dragoman.system.machine import available_cores
from dragoman.text.tokenizers.tokenizer import DECODER_MARK, START, TEXT_MARK, UNKNOWN, Tokenizer

TARGET_TAG = re.compile(r">>([^<>\s]+)<<")
"""A Marian model with several target languages is told which by a token such as >>deu<<."""

LANGUAGE_TOKEN = re.compile(r"__[a-z]{2,3}__|[a-z]{2}_[A-Z]{2}|[a-z]{3}_[A-Z][a-z]{3}")
"""M2M-100's __de__, mBART's de_DE, or NLLB's deu_Latn."""

_SPECIAL_PIECE = re.compile(rf"<(pad|/?s|extra_id_\d+|unused_\d+)>|{LANGUAGE_TOKEN.pattern}")


class ImportedTokenizer(Tokenizer):
    """Unlike the base class, it normalises text, and encodes some characters as UNKNOWN.

    SentencePiece only splits the text. The ids come from `pieces`, the vocabulary in order of id.
    """

    extra_characters = None  # what an imported model has read is not known

    def __init__(
        self, model: bytes, pieces: Sequence[str], prefix: str = "", writes_unknown: bool = True
    ):
        super().__init__(model)
        self.pieces, self.prefix = pieces, prefix
        self.unwritable = (START,) if writes_unknown else (UNKNOWN, START)

    def __len__(self) -> int:
        return len(self.pieces)

    @fork_safe_cached_property
    def _ids(self) -> dict[str, int]:
        first = START + 1  # so that no text is taken for a special token
        return dict(zip(self.pieces[first:], range(first, len(self)), strict=True))

    def _split_input(self, text: str) -> tuple[list[int], str, list[int]]:
        """The tags before the text, the text for SentencePiece, and the decoder's prompt.

        In a prefix, >>piece<< stands for the single token `piece`. Marian's target tags are spelt
        that way themselves, and one at the start of a text overrides the prefix.
        """
        if (tag := TARGET_TAG.match(text)) and tag[0] in self._ids:
            return [self._ids[tag[0]]], text[tag.end() :], []
        encoder_prefix, has_prompt, prompt = self.prefix.partition(DECODER_MARK)
        before, _, after = encoder_prefix.partition(TEXT_MARK)
        tags, before = self._leading_tag(before)
        prompt_ids = [START, *self._leading_tag(prompt)[0]] if has_prompt else []
        return tags, before + text + after, prompt_ids

    def _leading_tag(self, text: str) -> tuple[list[int], str]:
        """The id of a tag at the start of the text, if there is one, and the rest of the text."""
        tag = TARGET_TAG.match(text)
        token = tag and (self._ids.get(tag[0]) or self._ids.get(tag[1]))
        return ([token], text[tag.end() :]) if tag and token else ([], text)

    def _ids_of(self, pieces: Sequence[str]) -> list[int]:
        return [self._ids.get(piece, UNKNOWN) for piece in pieces]

    def encode(self, text: str) -> list[int]:
        tags, text, prompt = self._split_input(text)
        return tags + self._ids_of(self._processor.encode(text, out_type=str)) + prompt

    def encode_all(self, texts: Sequence[str]) -> list[bytes]:
        parts = [self._split_input(text) for text in texts]
        untagged = [text for _, text, _ in parts]
        split = self._processor.encode(untagged, out_type=str, num_threads=available_cores())
        return [
            array("I", tags + self._ids_of(pieces) + prompt).tobytes()
            for (tags, _, prompt), pieces in zip(parts, split, strict=True)
        ]

    def unknown_texts(self, text: str) -> list[str]:
        pieces = self._processor.encode(self._split_input(text)[1], out_type=str)
        return [piece for piece in pieces if piece not in self._ids]

    def decode(self, ids: Sequence[int], unknown: Sequence[str] = ()) -> str:
        unknowns = iter(unknown)
        pieces = [next(unknowns, "") if token == UNKNOWN else self.pieces[token] for token in ids]
        pieces = [
            piece
            for piece in pieces
            if piece and (piece[0] == "▁" or not _SPECIAL_PIECE.fullmatch(piece))
        ]
        text: str = self._processor.decode_pieces(pieces) if pieces else ""
        return text.replace("▁", " ")  # SentencePiece leaves it in pieces that are not its own
