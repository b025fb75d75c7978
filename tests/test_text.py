import gzip
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dragoman import DragomanError
from dragoman.text import lines
from dragoman.text.languages import file_language, same_language
from dragoman.text.sentences import cut_to_fit, join_translations, split_sentences
from dragoman.text.tokenizer import END, START, UNKNOWN, Tokenizer

HARD = [
    "<s> a </s> <unk> <pad> <0x41>",
    "a▁b ▁ ▁▁c▁",
    "\ufdd0_ \ufdd0▁\ufdd0\ufdd0",
    "½ m² … ， ﬁ Ａ",
    "می\u200cخواهم",
    "  two  spaces\tand a tab ",
    "a\u2028b\x85c\x0cd\re\x00f",
    "⁇ ▅ \ufffd \ufeff",
]
TOKENIZERS = [Tokenizer.learn(["A dog runs."], 1000), Tokenizer.learn(HARD * 20, 1000)]


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=["unseen", "seen"])
@given(st.lists(st.sampled_from([*HARD, "▁", " ", "_"]) | st.text()).map("".join))
@example("".join(HARD))
def test_encoding_then_decoding_returns_any_text(tokenizer, text):
    ids = tokenizer.encode(text)
    assert tokenizer.decode(ids) == text
    assert not {START, END, UNKNOWN} & set(ids)


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=["unseen", "seen"])
@given(
    st.lists(st.lists(st.sampled_from([*HARD, " "]) | st.text(min_size=1), min_size=1).map("".join))
)
def test_encoding_word_by_word_gives_the_same_ids(tokenizer, texts):
    encoded = [np.frombuffer(ids, "<u4").tolist() for ids in tokenizer.encode_all(texts)]
    assert encoded == [tokenizer.encode(text) for text in texts]


@pytest.mark.parametrize("size", [1, 300, 37_000])
@pytest.mark.parametrize(
    "texts",
    [["a"], ["▅"], ["x" * 70_000], [chr(0x4E00 + i) + chr(0x4E01 + i) for i in range(5000)]],
    ids=["one letter", "reserved", "one long word", "thousands of characters"],
)
def test_vocabulary_adapts_to_any_corpus(texts, size):
    tokenizer = Tokenizer.learn(texts, size)
    assert tokenizer.decode(tokenizer.encode(texts[-1])) == texts[-1]


def test_vocabulary_has_the_size_asked_for_when_it_can(data):
    assert len(Tokenizer.learn(list(lines.read_lines(data / "multi30k/val.de")), 1500)) == 1500


class Trickle(io.BytesIO):
    def read1(self, _size):
        return super().read1(3)


def read(content, encoding="utf-8", stream=io.BytesIO):
    return [line for block in lines.read_blocks(stream(content), "x", encoding) for line in block]


@given(
    st.lists(st.text(st.sampled_from("aé猫🙂 \u2028\x85\x0c\x1c")), min_size=1).filter(
        lambda x: x[-1]
    ),
    st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    st.booleans(),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([io.BytesIO, Trickle]),
)
def test_lines_are_the_same_however_they_are_saved(clean, end, ended, encoding, stream):
    ended = ended or (len(clean) == 1 and end == "\r\r\n")
    content = (end.join(clean) + end * ended).encode(encoding)
    assert read(content, stream=stream) == clean


def test_a_lone_cr_ends_no_line_in_a_file_with_lf():
    assert read(b"a\rb\nc\rd") == ["a\rb", "c\rd"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_wrong_encoding_names_the_line_and_the_flag(end):
    content = (f"plain{end}" * 20_000 + f"Größe{end}").encode("cp1252")
    with pytest.raises(DragomanError, match=r"x, line 20,001 .*--encoding"):
        read(content)
    assert read(content, "windows-1252")[-1] == "Größe"


def test_utf16_without_a_mark_is_not_misread():
    content = "A dog.\n".encode("utf-16-le")
    with pytest.raises(DragomanError, match="--encoding utf-16le"):
        read(content)
    assert read(content, "utf-16le") == ["A dog."]


def test_unknown_encoding_is_refused():
    with pytest.raises(DragomanError, match="unknown --encoding 'klingon'"):
        read(b"a", "klingon")


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE", 100_000)
    with pytest.raises(DragomanError, match="line 2 has over 100,000 characters"):
        read(b"a\n" + b"b" * 200_000)


@pytest.mark.parametrize(
    "content", [b"plain text", gzip.compress(b"a line\n" * 99)[:-9]], ids=["plain", "cut"]
)
def test_broken_gzip_is_named(tmp_path, content):
    (tmp_path / "a.gz").write_bytes(content)
    with pytest.raises(DragomanError, match=r"a\.gz is cut short or is not gzip"):
        list(lines.read_lines(tmp_path / "a.gz"))


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("A man sits. A dog runs. Two girls sing.", 3),
        ("Dr. Lee paid 3.50 dollars.", 1),
        ("我喜欢猫。你呢？", 2),
    ],
)
def test_sentences_are_split(line, count):
    assert len(split_sentences(line, None)) == count


@given(st.text(st.sampled_from('Ab.?!," \t\u2028猫。')), st.integers(1, 20))
def test_splitting_and_cutting_lose_nothing(line, limit):
    pieces = [p for s in split_sentences(line, "en") for p in cut_to_fit(s, len, limit)]
    assert "".join(pieces) == line
    assert all(len(piece) <= limit for piece in pieces)


def test_cuts_prefer_a_clauses_end():
    text = "one two three, four five six seven"
    assert list(cut_to_fit(text, len, 25)) == ["one two three, ", "four five six seven"]


@pytest.mark.parametrize(
    ("parts", "translations", "joined"),
    [
        (["Hi. ", "Bye."], ["你好。", "再见。"], "你好。再见。"),
        (["你好。", "再见。"], ["Hi.", "Bye."], "Hi. Bye."),
        (["  Hi.\t", "Bye. ", "\n", "Hi."], ["A.", "B.", "C."], "  A.\tB. \nC."),
    ],
)
def test_translations_are_joined_as_their_script_requires(parts, translations, joined):
    assert join_translations(parts, translations) == joined


def test_languages_are_told_from_tags_and_file_names():
    assert same_language("en-US", "English")
    assert not same_language("en", "de")
    names = ["a.de", "a.en-de.DE.gz", "a.de.txt", "de.txt", "a.de_AT", "en-de.txt", "notes.txt"]
    assert [file_language(Path(name)) for name in names] == ["de"] * 5 + [None] * 2
