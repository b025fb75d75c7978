"""What t5-small makes of real files is accepted by tools that we didn't write."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dragoman import Translator, localise

pytestmark = [pytest.mark.large, pytest.mark.filterwarnings("ignore::dragoman.DragomanWarning")]

EPUBCHECK = Path("/usr/share/java/epubcheck.jar")


@pytest.fixture(scope="module")
def french(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRAGOMAN_CACHE", str(tmp_path_factory.mktemp("cache")))
        return Translator.load("google-t5/t5-small", to="fr")


def run(program, *words, **options):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr


def test_aapt2_compiles_androids_strings(french, data, tmp_path):
    localise(french, data / "formats/android/values", tmp_path / "res/values-fr")
    run("aapt2", "compile", "--dir", tmp_path / "res", "-o", tmp_path / "compiled.zip")


@pytest.mark.skipif(not EPUBCHECK.exists(), reason="epubcheck is not installed")
def test_epubcheck_passes_a_book(french, data, tmp_path):
    french.translate_file(data / "formats/epub/test.epub", tmp_path / "book.epub")
    run("java", "-jar", EPUBCHECK, "--failonwarnings", tmp_path / "book.epub")


def test_libreoffice_opens_every_office_file(french, data, tmp_path):
    def convert(kind, folder, *paths):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        run("soffice", profile, "--headless", "--convert-to", kind, "--outdir", folder, *paths)

    source = shutil.copytree(
        data / "formats/office", tmp_path / "en", copy_function=shutil.copyfile
    )
    source.chmod(0o755)
    convert("ods", source, source / "test.xlsx")
    convert("odp", source, source / "sld-notes.pptx")
    for path in localise(french, source, tmp_path / "fr"):
        convert("pdf", tmp_path / path.suffix[1:], path)
        assert (tmp_path / path.suffix[1:] / f"{path.stem}.pdf").stat().st_size


def test_mkdocs_builds_strictly_and_finds_no_broken_link_that_the_source_lacks(
    french, data, tmp_path
):
    localise(french, data / "formats/mkdocs", tmp_path / "fr")
    said = []
    for folder in (data / "formats/mkdocs", tmp_path / "fr"):
        # The source links to pages that are not in the folder.
        settings = f"site_name: t\ndocs_dir: {folder}\nvalidation: {{links: {{not_found: info}}}}\n"
        (tmp_path / "mkdocs.yml").write_text(settings)
        lines = run(sys.executable, "-m", "mkdocs", "build", "--strict", cwd=tmp_path).splitlines()
        said.append(sorted(line for line in lines if "link" in line))
    assert any("anchor" in line for line in said[0])
    assert said[1] == said[0]
