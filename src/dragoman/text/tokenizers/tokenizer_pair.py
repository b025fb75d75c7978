"""A model's source and target tokenizers, and the files that they are saved in."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dragoman.text.tasks import PARSING, TRANSLATION, Task
from dragoman.text.tokenizers.hf_tokenizer import HuggingFaceTokenizer
from dragoman.text.tokenizers.imported_sentencepiece import ImportedTokenizer
from dragoman.text.tokenizers.tokenizer import DECODER_MARK, START, UNKNOWN, Tokenizer
from dragoman.text.tokenizers.tree_tokenizer import TreeTokenizer

TOKENIZER_FILE, SOURCE_TOKENIZER_FILE, VOCABULARY_FILE = (
    "tokenizer.model",
    "source.model",
    "vocabulary.json",
)
HF_TOKENIZER_FILE, TREES_FILE = "tokenizer.json", "trees.json"
TOKENIZER_FILES = {
    TOKENIZER_FILE,
    SOURCE_TOKENIZER_FILE,
    VOCABULARY_FILE,
    HF_TOKENIZER_FILE,
    TREES_FILE,
}


class TokenizerPair(NamedTuple):
    """The two have one vocabulary, unless the model was imported or writes trees."""

    source: Tokenizer
    target: Tokenizer

    @property
    def task(self) -> Task:
        return PARSING if isinstance(self.target, TreeTokenizer) else TRANSLATION

    def with_prefix(self, prefix: str) -> "TokenizerPair":
        return TokenizerPair(self.source.with_prefix(prefix), self.target)

    def with_extra_characters(self, characters: Iterable[str] | None) -> "TokenizerPair":
        return TokenizerPair(self.source.with_extra_characters(characters), self.target)

    def for_decoder_only(self) -> "TokenizerPair":
        """For a decoder-only model: START marks the source's end, unless a prompt does."""
        source = self.source
        if type(source) is Tokenizer:
            return TokenizerPair(source.with_suffix_ids(START), self.target)
        has_prompt = source.prefix != source.base_prefix
        return self if has_prompt else self.with_prefix(source.base_prefix + DECODER_MARK)

    def files(self) -> dict[str, bytes]:
        source, target = self
        if isinstance(target, TreeTokenizer):
            settings = json.dumps(target.settings()).encode()
            return TokenizerPair(source, target.text).files() | {TREES_FILE: settings}
        if isinstance(source, HuggingFaceTokenizer):
            prefixes = {"prefix": source.prefix, "target_prefix": target.prefix}
            settings = json.dumps({**source.settings, **prefixes}, ensure_ascii=False).encode()
            return {HF_TOKENIZER_FILE: source.model, VOCABULARY_FILE: settings}
        files = {TOKENIZER_FILE: target.model}
        if source.model != target.model:
            files[SOURCE_TOKENIZER_FILE] = source.model
        if isinstance(source, ImportedTokenizer):
            vocabulary = {
                "prefix": source.prefix,
                "pieces": target.pieces,
                "source_pieces": None if source.pieces == target.pieces else source.pieces,
                "writes_unknown": UNKNOWN not in target.unwritable,
            }
            files[VOCABULARY_FILE] = json.dumps(vocabulary, ensure_ascii=False).encode()
        return files

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "TokenizerPair":
        if TREES_FILE in files:
            source, text = cls.from_files(
                {name: files[name] for name in files.keys() - {TREES_FILE}}
            )
            return cls(source, TreeTokenizer(text, **json.loads(files[TREES_FILE])))
        if HF_TOKENIZER_FILE in files:
            settings = json.loads(files[VOCABULARY_FILE])
            source = HuggingFaceTokenizer(files[HF_TOKENIZER_FILE], settings)
            return cls(source, source.with_prefix(settings["target_prefix"]))
        model = files[TOKENIZER_FILE]
        if VOCABULARY_FILE not in files:
            return cls(*[Tokenizer(model)] * 2)
        vocabulary = json.loads(files[VOCABULARY_FILE])
        pieces = vocabulary["source_pieces"] or vocabulary["pieces"]
        source = ImportedTokenizer(
            files.get(SOURCE_TOKENIZER_FILE, model), pieces, vocabulary["prefix"]
        )
        writes_unknown = vocabulary.get("writes_unknown", True)
        return cls(source, ImportedTokenizer(model, vocabulary["pieces"], "", writes_unknown))
