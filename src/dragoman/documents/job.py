"""What a format is told, and how it has its segments translated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dragoman.errors import DragomanError, warn
from dragoman.text.languages import Languages, same_language
from dragoman.text.lines import decode
from dragoman.text.segments import Segment

_BATCH = 2000  # segments at a time, which keeps the search's memory flat


@dataclass(frozen=True)
class Job:
    name: str
    translate_some: Callable[[Sequence[Segment]], Sequence[Segment]]
    languages: Languages | None = None
    encoding: str = "utf-8"  # of a file that doesn't say

    def translate(self, segments: Sequence[Segment]) -> list[Segment]:
        batches = (segments[start : start + _BATCH] for start in range(0, len(segments), _BATCH))
        return [segment for batch in batches for segment in self.translate_some(batch)]

    def decode(self, content: bytes) -> tuple[str, str]:
        """The text, and the byte-order mark to write before it in UTF-8, if it had one."""
        has_mark = content.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"))
        return decode(content, self.name, self.encoding), "\ufeff" * has_mark

    def check_languages(self, source: str | None, target: str | None = None) -> None:
        """Against what the file says of itself."""
        for way, tag, own in zip(
            ("from", "into"), (source, target), self.languages or (), strict=False
        ):
            if tag and not same_language(tag, own):
                warn(f"{self.name} is to go {way} {tag}, but the model translates {way} {own}.")

    def damaged(self, line: int, fault: str) -> DragomanError:
        return DragomanError(f"{self.name}, line {line:,}: {fault}.")
