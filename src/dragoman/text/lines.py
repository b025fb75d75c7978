"""The one reader of users' text: bytes into lines, as they arrive."""

import gzip
import io
import re
import shlex
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

import webencodings

from dragoman.system.errors import DragomanError

MAX_LINE = 50_000_000
"""Characters. It keeps a file that is not made of lines from filling the memory."""

STANDARD_INPUT = "standard input"
"""Its name in messages."""

LINE_END = re.compile(r"\r\n?|\n")

ESCAPED_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
"""JSON allows these in a string, but many readers end a line at them."""

_CHUNK_BYTES = 1 << 17  # as many lines as translating takes in a batch


def line_end_of(text: str) -> str:
    """Its first, which is what lines that are added to it should have."""
    first = LINE_END.search(text)
    return first[0] if first else "\n"


def encoding_of(name: str, setting: str, default: str | None = None) -> str:
    """A setting is an encoding, or some with commas between them, such as "gbk,a.csv=big5".

    One with a pattern before it is for the files that match. `default` is for all the others, in
    place of the setting's own.
    """
    found, general = None, "utf-8"
    for pattern, _, encoding in (one.strip().rpartition("=") for one in setting.split(",")):
        if not pattern:
            general = encoding
        elif PurePath(pattern).name and (name == pattern or PurePath(name).match(pattern)):
            found = encoding
    return found or default or general


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    for block in read_file_blocks(path, encoding):
        yield from block


def read_file_blocks(path: Path, encoding: str, ends: bool = False) -> Iterator[list[str]]:
    with open_bytes(path) as stream:
        yield from read_blocks(stream, str(path), encoding, ends)


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedIOBase]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise DragomanError(f"{path} is cut short or is not gzip. Fetch it again.") from None
    except OSError as error:
        raise DragomanError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def read_blocks(
    stream: io.BufferedIOBase, name: str, encoding: str, ends: bool = False
) -> Iterator[list[str]]:
    """The whole lines of each read, so that no line waits for one that has not been sent.

    Only LF ends a line, with any CRs before it. A text with no LF at all is split at its CRs.
    With `ends`, each line keeps its end.
    """
    ended = 0
    unended: list[str] = []
    length = 0
    for text in _decode(stream, name, encoding):
        *lines, rest = text.split("\n")
        if lines:
            lines[0] = "".join(unended) + lines[0]
            # Only the first line can be longer than one read.
            if len(lines[0].rstrip("\r")) > MAX_LINE:
                raise too_long(name, ended + 1)
            ended, unended, length = ended + len(lines), [], 0
            yield [f"{line}\n" if ends else line.rstrip("\r") for line in lines]
        if rest:
            unended.append(rest)
            length += len(rest)
            # A last CR may be the first half of the line's end.
            if length - rest.endswith("\r") > MAX_LINE:
                raise too_long(name, ended + 1)
    if last := "".join(unended):
        lines = [last] if ended else re.findall("[^\r]*\r|[^\r]+", last)
        yield lines if ends else [line.rstrip("\r") for line in lines]


def too_long(name: str, line: int) -> DragomanError:
    return DragomanError(
        f"{name}, line {line:,} has over {MAX_LINE:,} characters. "
        "Save the text with one sentence on each line, and LF or CRLF line ends."
    )


def decode(content: bytes, name: str, encoding: str) -> str:
    return "".join(_decode(io.BytesIO(content), name, encoding))


def _flag(name: str, encoding: str) -> str:
    """It names the file, as the command's other files may be in other encodings."""
    setting = encoding if name == STANDARD_INPUT else f"{name.replace(',', '?')}={encoding}"
    return f"--encoding {shlex.quote(setting)}"


def _decode(stream: io.BufferedIOBase, name: str, encoding: str) -> Iterator[str]:
    encoding = encoding_of(name, encoding)
    try:
        decoder = webencodings.IncrementalDecoder(encoding, errors="strict")
    except LookupError:
        raise DragomanError(
            f"unknown --encoding {encoding!r}. Use a name such as windows-1252, gbk or utf-16le."
        ) from None
    line_feeds = returns = 0
    while True:
        chunk = stream.read1(_CHUNK_BYTES)
        at_start = decoder.encoding is None
        # The decoder waits for three bytes to see a byte-order mark, but a first line may be less.
        short_line = at_start and len(chunk) < 3 and chunk.endswith(b"\n")
        try:
            text: str = decoder.decode(chunk, final=short_line or not chunk)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(error.encoding, "replace")
            line = 1 + (line_feeds + before.count("\n") or returns + before.count("\r"))
            raise DragomanError(
                f"{name}, line {line:,} is not {decoder.encoding.name.upper()} text. "
                f"Name its encoding, as in {_flag(name, 'windows-1252')}, or save it as UTF-8."
            ) from None
        if at_start and text.count("\0") > max(1, len(text) // 10):
            raise DragomanError(
                f"{name}, line 1: the text is full of zero bytes. If it is UTF-16 with no "
                f"byte-order mark, add {_flag(name, 'utf-16le')}. If not, save it as UTF-8."
            )
        line_feeds, returns = line_feeds + text.count("\n"), returns + text.count("\r")
        yield text
        if not chunk:
            return
