"""Each format, with a translator that changes nothing, one that shouts, and a real one."""

import io
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import docx
import numpy as np
import polib
import pytest
import srt
import webvtt
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt

from dragoman import DragomanError, DragomanWarning
from dragoman.data.corpus import open_corpus
from dragoman.documents import docx as our_docx
from dragoman.documents import translate_document
from dragoman.documents.job import Job
from dragoman.text.segments import expand, flatten, text_of
from dragoman.text.sentences import unit_spans
from dragoman.translating.placing import Matched, place

pytestmark = pytest.mark.filterwarnings("ignore::dragoman.DragomanWarning")


def convert(name, content, change=str.upper, seen=None, languages=("en", "de")):
    def translate(segments):
        if seen is not None:
            seen.extend(text_of(segment).strip() for segment in segments)
        return [
            [change(x) if isinstance(x, str) else x for x in expand(flatten(s))] for s in segments
        ]

    content = content.encode() if isinstance(content, str) else content
    return translate_document(content, Job(name, translate, languages))


def unchanged(name, content):
    return translate_document(content, Job(name, list))


SRT = """1
00:00:01,000 --> 00:00:02,000
<i>He will buy</i>

2
00:00:02,000 --> 00:00:03,000 X1:5
tea today.
- {\\an8}We hate eggs.

3
00:00:09,000 --> 00:00:10,000
cats
"""
VTT = """WEBVTT a title

NOTE
a note

name
00:01.000 --> 00:02.000 align:start
<v Ann>tea &amp; <c.loud>eggs</c>
"""
MARKDOWN = """---
title: kept
---
# A *red* title

> He will buy `the code`
> tea [today](http://a.org/b "t"), see [cats].

1. One &amp; \\*two\\*  
   more <span translate="no">kept</span> ![alt](a.png)

```py
kept = 1
```

| Left | Right |
|---|---|
| **bold** | $5 or $6 |

<div class="a">block</div>

[cats]: http://c.org
"""  # noqa: W291
HTML = """<!DOCTYPE html>
<html lang=en><head><title>tea</title><style>p { color: red }</style></head>
<body><!-- a comment --><p class=a>A <b>red</b>
  car &amp; a <a href="x?a&amp;b" title='a dog'>dog</a><br>see <code>x &lt; <i>y</i></code>
<p translate="no">kept <b>too</b>
<p>eggs <img src=a alt=cats><span class="notranslate">Acme</span></p>
<script>if (a < b) say("<p>no</p>")</script><pre>kept</pre></body></html>
"""
PO = r"""msgid ""
msgstr ""
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#. a note
#, c-format
msgid "He needs %s.\n"
msgstr ""

msgid "tea"
msgstr "Tee"

#, c-format
msgid "One cat"
msgid_plural "%d cats"
msgstr[0] ""
msgstr[1] ""
"""
XLIFF_1 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
<file original="a" source-language="en" datatype="html"><body>
<trans-unit id="1"><source>He needs <g id="1">tea</g> <x id="2"/> <ph id="3">&lt;a></ph></source><note>n</note></trans-unit>
<trans-unit id="2"><source>eggs</source><target>Eier</target></trans-unit>
<trans-unit id="3"><source>cats</source><target state="new">cats</target></trans-unit>
<group translate="no"><trans-unit id="4"><source>kept</source></trans-unit></group>
</body></file></xliff>"""  # noqa: E501
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">
<file id="f"><unit id="1"><segment><source>We hate <pc id="1">eggs</pc>
<mrk id="2" translate="no">Acme</mrk></source></segment></unit></file></xliff>"""
TEXT = "He will buy tea today, and then he will buy some more of\nthe same tea.\nA list\nof cats\n"
TEXTS = {"a.srt": SRT, "a.vtt": VTT, "a.md": MARKDOWN, "a.html": HTML, "a.txt": TEXT}


def word_file():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "cats"
    paragraph = document.add_paragraph("He will b", style="List Bullet")
    paragraph.add_run("uy ")
    paragraph.add_run("tea").bold = True
    paragraph.add_run(" today.\tWe hate eggs.")
    link = etree.SubElement(paragraph._p, paragraph._p.tag[:-1] + "hyperlink")
    link.append(paragraph.add_run("a link")._r)
    document.add_table(1, 1).cell(0, 0).text = "He needs tea."
    document.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_give_the_same(name, end, encoding):
    content = TEXTS[name].replace("\n", end).encode(encoding)
    assert unchanged(name, content).decode("utf-8-sig") == content.decode(encoding)
    found = convert(name.upper(), content).decode("utf-8-sig")
    assert found == convert(name, TEXTS[name]).decode().replace("\n", end)


def test_subtitles_keep_their_cues_and_a_sentence_is_translated_whole():
    seen = []
    found = convert("a.srt", SRT, seen=seen).decode()
    assert seen == ["He will buy tea today.", "We hate eggs.", "cats"]
    assert found == SRT.upper().replace("I>", "i>").replace("AN8", "an8")
    assert convert("a.vtt", VTT).decode() == VTT.replace("tea", "TEA").replace("eggs", "EGGS")


def test_a_translation_too_short_for_its_cues_leaves_none_empty():
    job = Job(
        "a.srt", lambda found: [["Ja", *(x for x in s if not isinstance(x, str))] for s in found]
    )
    plain = re.sub("</?i>", "", SRT).replace("buy", "buy\nthe")
    cues = srt.parse(translate_document(plain.encode(), job).decode())
    assert [cue.content[:2] for cue in cues] == ["Ja"] * 3


def test_markdown_changes_only_its_prose():
    seen = []
    found = convert("a.md", MARKDOWN, seen=seen).decode()
    for expected in (
        "title: kept\n---\n# A *RED* TITLE\n",
        '> HE WILL BUY `the code`\n> TEA [TODAY](http://a.org/b "t"), SEE [CATS][cats].\n',
        '1. ONE \\& \\*TWO\\*  \n   MORE <span translate="no">kept</span> ![ALT](a.png)\n',
        "```py\nkept = 1\n```\n\n| LEFT | RIGHT |\n|---|---|\n| **BOLD** | $5 OR $6 |\n",
        '<div class="a">BLOCK</div>\n\n[cats]: http://c.org\n',
    ):
        assert expected in found
    assert "He will buy  tea today, see cats." in seen


@pytest.mark.parametrize("text", ["1. a", "- a", "# a", "> a", "*a* <b> [c](d) `e` &lt; |", "==="])
def test_what_the_model_writes_stays_text(text):
    page = MarkdownIt().render(convert("a.md", "one\ntwo", lambda _: text).decode())
    assert (etree.XML(page).tag, etree.XML(page).text) == ("p", f"{text}\n{text}")
    assert (
        etree.XML(convert("a.html", "<p title='a'>b</p>", lambda _: f'"{text}')).text == f'"{text}'
    )


def shape(markdown):
    page = MarkdownIt("gfm-like", {"linkify": False}).render(markdown)
    return sorted(re.findall("<[a-z0-9]+", page))


@settings(max_examples=200)
@given(st.integers(0, 10**6), st.sampled_from([MARKDOWN, "**Note:** a _b_ ***c*** *d* [e](f)."]))
def test_markdown_keeps_its_elements_whatever_the_translation_and_alignment(seed, markdown):
    chance = np.random.default_rng(seed)

    def scramble(segment):
        flat = flatten(segment)
        words = chance.choice(["茶", "：", "tea ", "“", "! ", ", ", "x"], chance.integers(1, 8))
        text = "".join(chance.permutation([*words, "猫", *flat.words])).strip()
        links = chance.dirichlet([0.1] * len(unit_spans(flat.text)), len(unit_spans(text)))
        inserts = place(flat, text, [Matched((0, len(flat.text)), (0, len(text)), links)])
        return expand(flat._replace(text=text, inserts=inserts))

    job = Job("a.md", lambda segments: [*map(scramble, segments)])
    found = translate_document(markdown.encode(), job).decode()
    assert [x for x in shape(found) if x != "<br"] == [x for x in shape(markdown) if x != "<br"]
    assert "[]" not in found


def test_emphasis_that_asterisks_cannot_mark_is_written_as_tags():
    assert convert("a.md", "**Note:** a *b*") == b"**NOTE:** A *B*"
    found = convert("a.md", "**Note:** a", lambda text: "这" if "a" in text else "注：")
    assert found.decode() == "<strong>注：</strong>这"


def test_html_changes_only_its_text():
    expected = (
        HTML.replace("lang=en", 'lang="de"')
        .replace("'a dog'", '"A DOG"')
        .replace("=cats", '="CATS"')
    )
    expected = re.sub(
        r"\b(tea|red(?=<)|car|a(?= <a)|dog|see|eggs)\b", lambda word: word[0].upper(), expected
    )
    assert convert("a.html", HTML).decode() == expected
    latin = '<meta charset="ISO-8859-1"><p>é</p>'.encode("latin-1")
    assert convert("a.html", latin, lambda text: text + "猫").endswith(b"<p>\xe9&#29483;</p>")


def test_a_menu_is_no_sentence_and_a_tag_that_never_ends_is_no_text():
    seen, page = [], "<a>Home</a> <a>About us</a><a>Shop</a>" + "<a " * 30_000
    assert convert("a.html", page, str, seen).decode() == page
    assert seen == ["Home", "About us", "Shop"]


def test_wrapped_prose_is_joined_and_a_list_is_not():
    seen = []
    assert convert("a.txt", TEXT, seen=seen).decode() == TEXT.upper()
    assert seen[:3] == [" ".join(TEXT.split("\n")[:2]), "A list", "of cats"]


@pytest.mark.parametrize(
    ("language", "forms"),
    [("de", ["ONE CAT", "%D CATS"]), ("zh", ["%D CATS"]), ("ru", ["%D CATS"] * 3)],
)
def test_po_keeps_translations_marks_new_ones_and_fills_plurals(language, forms):
    new, old, plural = polib.pofile(convert("a.pot", PO, languages=("en", language)).decode())
    assert (new.msgstr, new.flags, new.comment) == (
        "HE NEEDS %S.\n",
        ["fuzzy", "c-format"],
        "a note",
    )
    assert (old.msgstr, old.fuzzy) == ("Tee", False)
    assert (list(plural.msgstr_plural.values()), plural.fuzzy) == (forms, True)


@pytest.mark.parametrize(
    ("label", "given", "translation", "expected"),
    [
        ("&Open file", "Open file", "Datei offen", "Datei &offen"),
        ("Pre_ferences", "Preferences", "Einstellungen", "_Einstellungen"),
        ("E&xit", "Exit", "Text", "Te&xt"),
        ("Save &as…", "Save as…", "另存为…", "另存为(&A)…"),
        ("_Send %s", "Send %s", "%s abschicken", "%s ab_schicken"),
        ("E&xit", "Exit", "Exit", "E&xit"),
        *((x, x, "Text", "Text") for x in ("R&D", "A user_id", "A &amp; B", "Call _init first.")),
    ],
)
def test_a_labels_access_key_is_taken_out_and_put_back(label, given, translation, expected):
    seen = []
    found = convert("a.po", f'msgid "{label}"\nmsgstr ""\n', lambda _: translation, seen)
    assert (seen, polib.pofile(found.decode())[0].msgstr) == ([given], expected)


def test_xliff_keeps_translations_and_codes_and_marks_new_ones():
    found = convert("a.xlf", XLIFF_1).decode()
    state = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
    codes = '<x id="2"/> <ph id="3">&lt;a&gt;</ph>'
    assert f'<target {state}>HE NEEDS <g id="1">TEA</g> {codes}</target><note>' in found
    assert re.findall("<target[^>]*>([A-Za-z]+)<", found) == ["Eier", "CATS"]
    assert 'target-language="de"' in found
    found = convert("a.xliff", XLIFF_2).decode()
    assert 'WE HATE <pc id="1">EGGS</pc>\n<mrk id="2" translate="no">Acme</mrk></target>' in found
    assert '<segment state="translated" subState="dragoman:needs-review">' in found


def test_docx_keeps_its_formats():
    seen = []
    document = docx.Document(io.BytesIO(convert("a.docx", word_file(), seen=seen)))
    (paragraph,) = document.paragraphs
    assert seen[0] == "He will buy tea today. We hate eggs.a link"
    assert paragraph.text == "HE WILL BUY TEA TODAY.\tWE HATE EGGS.A LINK"
    assert [run.text for run in paragraph.runs if run.bold] == ["TEA"]
    assert (paragraph.style.name, paragraph.hyperlinks[0].text) == ("List Bullet", "A LINK")
    assert document.tables[0].cell(0, 0).text == "HE NEEDS TEA."
    assert document.sections[0].header.paragraphs[0].text == "CATS"


def test_real_files_come_back_with_the_same_content(data):
    def units(content):
        parts = (e for e in etree.XML(content).iter("{*}source", "{*}target"))
        return [
            (e.getparent().get("id"), etree.tostring(e, with_tail=False).partition(b">")[2])
            for e in parts
        ]

    paths = [
        p for kind in ("po", "srt", "vtt", "xliff") for p in (data / "formats" / kind).iterdir()
    ]
    assert len(paths) >= 10
    for path in paths:
        found = unchanged(path.name, content := path.read_bytes())
        if path.suffix == ".po":
            for old, new in zip(polib.pofile(path), polib.pofile(found.decode()), strict=True):
                assert (new.msgid, new.occurrences, new.tcomment) == (
                    old.msgid,
                    old.occurrences,
                    old.tcomment,
                )
                assert new.msgstr == (
                    old.msgstr or ("" if old.obsolete or old.msgid_plural else old.msgid)
                )
        elif path.suffix == ".xlf":
            new = [(name, text.replace(b"target>", b"source>")) for name, text in units(found)]
            assert set(new) == {
                (n, text.replace(b"target>", b"source>")) for n, text in units(content)
            }
        else:
            assert found == content


def test_other_tools_accept_a_real_translation(cli, model, tmp_path):
    files = TEXTS | {"a.po": PO, "a.xlf": XLIFF_1}
    for name, content in [
        *((n, text.encode()) for n, text in files.items()),
        ("a.docx", word_file()),
    ]:
        (tmp_path / name).write_bytes(content)
        assert cli("translate", model, tmp_path / name, "--out", tmp_path / f"new-{name}")[:2] == (
            0,
            "",
        )

    def read(name):
        return (tmp_path / f"new-{name}").read_text()

    assert [(c.start, c.end) for c in srt.parse(read("a.srt"))] == [
        (c.start, c.end) for c in srt.parse(SRT)
    ]
    assert [cue.start for cue in webvtt.from_string(read("a.vtt"))] == ["00:00:01.000"]
    assert shape(read("a.md")) == shape(MARKDOWN)
    assert "茶" in etree.XML(read("a.xlf").encode()).findall(".//{*}g")[1].text
    (paragraph,) = docx.Document(tmp_path / "new-a.docx").paragraphs
    assert [run.text for run in paragraph.runs if run.bold] == ["茶"]
    if not shutil.which("msgfmt"):
        pytest.skip("gettext's msgfmt is not installed")
    subprocess.run(
        ["msgfmt", "--check", "--use-fuzzy", "-o", "-", tmp_path / "new-a.po"],
        check=True,
        capture_output=True,
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.srt", SRT.replace("00:00:02,000 -->", "00:00:02,000 ->"), "a.srt, line 5: "),
        ("a.srt", SRT.replace("00:00:09,000 -->", "00:xx --> "), "a.srt, line 10: "),
        ("a.srt", "Dear Ann,", "a.srt, line 1: "),
        ("a.vtt", SRT, "a.vtt, line 1: "),
        ("a.po", PO.replace('"Tee"', '"Tee'), "a.po, line 12: "),
        ("a.po", PO.replace('msgid "tea"', 'msg "tea"'), "a.po, line 11: "),
        ("a.xlf", XLIFF_1.replace("</g>", ""), "a.xlf, line 3: "),
        ("a.xlf", "<html/>", "not XLIFF"),
        ("a.md", "a\n\n" + ">" * 300 + " a", "a.md, line 3: "),
        ("a.html", "<p>\né".encode("latin-1"), "a.html, line 2 is not UTF-8"),
        ("a.docx", "text", "a.docx is damaged"),
        ("a.pdf", "%PDF", "Save it as one of"),
    ],
    ids=range(12),
)
def test_a_damaged_file_is_named_and_nothing_is_written(
    cli, model, tmp_path, name, content, message
):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    status, _, error = cli("translate", model, tmp_path / name, "--out", tmp_path / "out")
    assert (status, error.count("\n"), (tmp_path / "out").exists()) == (1, 1, False)
    assert message in error


@pytest.mark.parametrize(
    ("name", "out", "status"),
    [("a.srt", "b.vtt", 1), ("a.txt", "b.docx", 1), ("a.html", "b.HTM", 0), ("a.md", "b.txt", 0)],
)
def test_an_output_may_not_claim_another_format(cli, model, tmp_path, name, out, status):
    (tmp_path / name).write_text(TEXTS[name])
    found = cli("translate", model, tmp_path / name, "--out", tmp_path / out)
    assert (found[0], (tmp_path / out).exists()) == (status, not status)
    assert ("the format stays" in found[2]) == status


def test_xml_loads_no_entity_from_outside_and_expands_none_without_end(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    laughs = "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(12))
    for entities in (f'<!ENTITY e0 SYSTEM "{secret.as_uri()}">', f'{laughs}<!ENTITY e12 "ha">'):
        text = f"<!DOCTYPE xliff [{entities}]>{XLIFF_1.replace('eggs', '&e0;')}"
        (path := tmp_path / "a.xlf").write_text(text)
        with pytest.raises(DragomanError, match=r"a\.xlf, line"):
            convert("a.xlf", text)
        with pytest.raises(DragomanError, match=r"a\.xlf, line"):
            open_corpus([path], "train").read()


def test_an_archives_unpacked_size_has_a_limit(monkeypatch):
    with zipfile.ZipFile(content := io.BytesIO(word_file()), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(3_000_000))
    monkeypatch.setattr(our_docx, "MAX_UNPACKED", 2_000_000)
    with pytest.raises(DragomanError, match="unpacks to over 2 MB"):
        convert("a.docx", content.getvalue())


def test_a_file_in_another_language_is_warned_of():
    with pytest.warns(DragomanWarning, match="from de, but the model translates from en"):
        convert("a.xlf", XLIFF_1.replace('"en"', '"de"'))


TMX = """<tmx version="1.4"><header srclang="en-US"/><body>
<tu><tuv xml:lang="de-DE"><seg>Ein <bpt i="1">&lt;b></bpt>Hund<ept i="1">&lt;/b></ept></seg></tuv>
<tuv xml:lang="EN-us"><seg>A <hi>dog</hi></seg></tuv></tu></body></tmx>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content", "pair"),
    [
        ("a.tmx", TMX, ("A dog", "Ein Hund")),
        ("a.xlf", XLIFF_1.replace('"en"', '"en" target-language="de"'), ("eggs", "Eier")),
        ("a.po", PO.replace('"Content', '"Language: de\\n"\n"Content'), ("tea", "Tee")),
    ],
    ids=["tmx", "xliff", "po"],
)
def test_memories_are_corpora_in_either_direction(tmp_path, name, content, pair, encoding):
    (path := tmp_path / name).write_bytes(content.replace("\n", "\r\n").encode(encoding))
    assert open_corpus([path], "train").read() == [pair]
    assert open_corpus([path], "train", expected=("de", "en")).read() == [pair[::-1]]


def test_our_own_unreviewed_output_is_no_memory(tmp_path):
    for name, content, count in (("a.po", PO, 1), ("a.xlf", XLIFF_1, 1)):
        (path := tmp_path / name).write_bytes(convert(name, content))
        assert len(open_corpus([path], "train").read()) == count


def test_real_memories_are_read(data):
    first = [
        open_corpus([path], "train").read()[0]
        for path in sorted(Path(data, "formats/tmx").iterdir())
    ]
    assert first == [
        ("Click to start.", "Cliquez pour commencer."),
        ("The big black cat sleeps.", "Le gros chat noir dors."),
    ]


def test_fine_tuning_on_a_memory_prints_bleu_before_and_after(cli, model, tmp_path):
    unit = '<tu><tuv xml:lang="en"><seg>{0} cats</seg></tuv>'
    unit += '<tuv xml:lang="zh"><seg>{0}只猫</seg></tuv></tu>'
    (tmp_path / "a.tmx").write_text(
        f"<tmx><body>{''.join(map(unit.format, range(40)))}</body></tmx>"
    )
    error = cli(
        "train", tmp_path / "a.tmx", "--from", model, "--out", tmp_path / "new", "--steps", 3
    )[2]
    assert re.search(r"with validation BLEU [\d.]+, from BLEU [\d.]+ before", error)
