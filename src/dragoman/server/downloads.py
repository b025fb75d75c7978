"""Translated files, until they are fetched. They are kept in memory, and never reach the disk."""

import re
import secrets
import time
from pathlib import PureWindowsPath

SECONDS, MAX_BYTES, MAX_FILES = 1800, 200_000_000, 1000


def safe_name(name: str) -> str:
    """Fit for a URL, a header and any file system."""
    return re.sub(r"[^\w.-]+", "_", PureWindowsPath(name).name)[-100:]


class Downloads:
    def __init__(self) -> None:
        self._files: dict[str, tuple[float, bytes]] = {}  # the oldest first

    def add(self, name: str, content: bytes) -> str:
        """Returns a name that cannot be guessed."""
        self.forget(room=len(content))
        self._files[key := f"{secrets.token_hex(16)}.{name}"] = time.monotonic(), content
        return key

    def get(self, key: str) -> bytes | None:
        self.forget()
        return self._files[key][1] if key in self._files else None

    def forget(self, room: int = 0) -> None:
        size = room + sum(len(content) for _, content in self._files.values())
        for key, (made, content) in list(self._files.items()):
            is_full = room and (size > MAX_BYTES or len(self._files) >= MAX_FILES)
            if is_full or time.monotonic() - made > SECONDS:
                size -= len(content)
                del self._files[key]
