"""All that is done to a pair while it is still text. Run as a module, it is a worker for that."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from random import Random
from typing import Any, NamedTuple

from dragoman.data.corpus import Pair
from dragoman.data.filters import is_copy
from dragoman.data.language_filter import LanguageFilter
from dragoman.spec.config import TrainingConfig
from dragoman.system.worker_pool import serve_jobs
from dragoman.text.languages.tags import LanguagePair
from dragoman.training.preparation.augmentation import Augmentation
from dragoman.training.preparation.misalignment import Misalignment
from dragoman.training.preparation.typography import Typography


class CleanedChunk(NamedTuple):
    pairs: list[Pair]
    skipped: dict[str, int]  # by reason
    language_faults: list[tuple[str, Pair]]


class PairCleaner:
    """It judges pairs against the `sample` of their corpus, so any two copies of it agree."""

    def __init__(
        self,
        sample: Sequence[Pair],
        config: TrainingConfig,
        languages: LanguagePair | None,
        is_translation: bool,
    ):
        self._config = config
        self._language_filter = LanguageFilter(sample) if is_translation else None
        self._misalignment = Misalignment(sample, languages) if config.drop_misaligned else None
        self._typographies = None
        if config.mend_typography:
            sources, targets = zip(*sample, strict=True)
            self._typographies = Typography(sources, False), Typography(targets, True)
        self._augmentation = None
        if config.augmentation:
            self._augmentation = Augmentation([self._mended(pair) for pair in sample])

    def clean(self, seed: int, pairs: Sequence[Pair]) -> CleanedChunk:
        rng, skipped = Random(seed), Counter[str]()
        cleaned = CleanedChunk([], skipped, [])
        for pair in pairs:
            if reason := self._reason_to_drop(pair, cleaned.language_faults):
                skipped[reason] += 1
                continue
            pair = self._mended(pair)
            if self._augmentation and rng.random() < self._config.augmentation:
                pair = self._augmentation.alter(pair, rng)
            cleaned.pairs.append(pair)
        return cleaned

    def _mended(self, pair: Pair) -> Pair:
        if not self._typographies:
            return pair
        return self._typographies[0].mend(pair[0]), self._typographies[1].mend(pair[1])

    def _reason_to_drop(self, pair: Pair, language_faults: list[tuple[str, Pair]]) -> str | None:
        if self._config.drop_copies and is_copy(*pair):
            return "left untranslated (drop_copies)"
        if self._language_filter and (fault := self._language_filter.fault(pair)):
            language_faults.append((fault, pair))
            if self._config.drop_wrong_language:
                return f"{fault} (drop_wrong_language)"
        if self._misalignment and self._misalignment.is_misaligned(pair):
            return "whose sides seem to differ (drop_misaligned)"
        return None


def worker_setup(
    sample: Sequence[Pair],
    config: TrainingConfig,
    languages: LanguagePair | None,
    is_translation: bool,
) -> Any:
    """The arguments of a `PairCleaner`, as JSON for a worker."""
    return sample, asdict(config), languages, is_translation


def _make_handler(setup: Any) -> Callable[[Any], CleanedChunk]:
    sample, config, languages, is_translation = setup
    cleaner = PairCleaner(
        sample, TrainingConfig(**config), languages and tuple(languages), is_translation
    )
    return lambda job: cleaner.clean(*job)


if __name__ == "__main__":
    serve_jobs(_make_handler)
