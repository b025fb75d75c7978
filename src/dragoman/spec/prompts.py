"""How a source's token ids are divided between the encoder and the decoder.

A source is all that the model is given before it writes. The encoder reads a part, and the decoder
may start with a part: a chat model's whole prompt, say, or NLLB's token for the target language.
"""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from dragoman.spec.config import ModelConfig, ModelShape
from dragoman.text.tokenizers.tokenizer import END, START, Tokenizer

Ids = Sequence[int]

_COMMON_TOKENS = range(300, 2300)  # past the special tokens and bytes, a vocabulary's commonest


class Prompt(NamedTuple):
    encoder_ids: list[int]  # what the encoder reads, with END
    decoder_ids: list[int]  # the decoder's first tokens. In the paper, that is START alone


def split_source(source: Ids, shape: ModelShape) -> Prompt:
    """In an encoder-decoder, the decoder gets the ids from START on, if the source has one."""
    if shape == "encoder":
        return Prompt([*source, END], [])
    if shape == "decoder":
        return Prompt([], list(source) or [START])
    if START not in source:
        return Prompt([*source, END], [START])
    start = source.index(START)
    return Prompt([*source[:start], END], list(source[start:]))


def output_positions_left(source: Ids, config: ModelConfig) -> int:
    """How many tokens the model has positions left to write after this source, without END."""
    return config.position_count - len(split_source(source, config.shape).decoder_ids)


def attended_token_count(source: Ids, shape: ModelShape) -> int:
    """How many source tokens a decoding step attends to: see `Stepper.cross_attention`."""
    encoder_ids, decoder_ids = split_source(source, shape)
    return len(encoder_ids) or len(decoder_ids) + 1


def random_source(tokenizer: Tokenizer, length: int, random: Random, tokens: Ids = ()) -> list[int]:
    """A source of so many random `tokens`, or else common ones, with the tokenizer's prefix."""
    ids, size = tokenizer.encode("a"), len(tokenizer)
    span = tokenizer.text_span(ids)
    common = _COMMON_TOKENS if size >= _COMMON_TOKENS.stop else range(START + 1, size)
    return ids[: span.start] + random.choices(tokens or common, k=length) + ids[span.stop :]
