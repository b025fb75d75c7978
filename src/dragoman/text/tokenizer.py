"""Text into token ids and back, with nothing lost: one SentencePiece model for both languages."""

import io
import re
from collections.abc import Sequence

import sentencepiece

END = 1
"""The id that ends every sentence."""
START = 2
"""The id that the decoder reads first."""
UNKNOWN = 0
"""SentencePiece demands this id, but bytes spell every unseen character, so no text yields it."""

_RESERVED = 3 + 256  # the ids above, and one for each byte

# SentencePiece writes a space as ▁, and so would turn a real ▁ into a space. That one is
# spelt with a noncharacter instead, which in its turn is doubled.
_ESCAPES = {"▁": "\ufdd0_", "\ufdd0": "\ufdd0\ufdd0"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()}
_PLAIN, _ESCAPED = re.compile("|".join(_ESCAPES)), re.compile("|".join(_UNESCAPES))


def _escape(text: str) -> str:
    return _PLAIN.sub(lambda match: _ESCAPES[match[0]], text)


class Tokenizer:
    """`decode(encode(text)) == text`, for any text."""

    def __init__(self, model: bytes):
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)

    @classmethod
    def learn(cls, texts: Sequence[str], size: int) -> "Tokenizer":
        """A byte-pair vocabulary of about `size` tokens.

        It is smaller when the text runs out of pairs to merge, and larger when the text's
        characters alone would not fit.
        """
        # The trainer aborts on a word of 65,536 characters, and learns nothing from a long line.
        texts = [_escape(text[:2000]) for text in texts]
        alphabet = _RESERVED + len(set("".join(texts)) | {" "})
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([*texts, "a"]),  # it fails if it finds no line to use
            model_writer=model,
            model_type="bpe",
            vocab_size=max(size, alphabet + 1),
            hard_vocab_limit=False,
            character_coverage=1.0,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            max_sentence_length=1 << 15,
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
        ids: list[int] = self._processor.encode(_escape(text))
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        return _ESCAPED.sub(lambda match: _UNESCAPES[match[0]], self._processor.decode(list(ids)))
