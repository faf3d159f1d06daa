"""Every format says what report.json says, and a subject's text stays text in each."""

import json
import os
import shutil
import subprocess
from html.parser import HTMLParser
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from lsi_audit import Report, Subject, UsageError, audit, reporting
from lsi_audit.cases.given import read_case
from lsi_audit.files import storage
from lsi_audit.reporting import terminal
from lsi_audit.reporting.certificate import summary
from lsi_audit.reporting.pages import render
from scripts.generate import RECORDS
from tests.zoo.base import svd

HOSTILE = "<script>document.title='owned'</script> [red]x[/red] ![i](http://e.test) `|` ]]> \x1b[31m\x00\ud800\n# h"
STORED = Path(__file__).parent.parent / "stored"


def hostile(matrix, k):
    if matrix.max() > 100:
        raise ValueError(HOSTILE)
    u, s, vt = svd(matrix, k)
    return u, 2 * s, vt


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    return audit(Subject(HOSTILE, hostile), "numpy", only="*[counts]", profile="quick", jobs=0, out=out), out


def tags(html):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def schema(name):
    return json.loads((files("lsi_audit") / "schemas" / f"{name}.json").read_text())


def test_the_record_fits_its_schema_and_every_format_follows_from_it(written):
    out = written[1]
    jsonschema.validate(json.loads((out / "report.json").read_text()), schema("report"))
    again = storage.load(out / "report.json", Report)
    for name in reporting.FILES[1:]:
        assert render(name, report=again) == (out / name).read_text()


@pytest.mark.parametrize("path", sorted(STORED.iterdir()), ids=lambda path: path.name)
def test_each_stored_file_fits_its_schema_and_opens(path):
    name = path.name.partition("-")[0]
    jsonschema.validate(json.loads(path.read_text()), schema(name))
    record = storage.load(path, RECORDS[name])
    if name == "report":
        assert "spectrum.values" in render("report.md", report=record)
    if name == "case":
        assert read_case(path).matrix.max() > 100
    if name == "certificate":
        assert record.cause in summary(record)


def test_the_messages_of_the_protocol_fit_their_schemas():
    jsonschema.validate({"matrix": [[1.0]], "k": 1, "queries": [[1.0]], "later": 0}, schema("request"))
    jsonschema.validate({"s": ["NaN"], "similarities": [[None, 0.5]]}, schema("reply"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"s": ["nan"]}, schema("reply"))


def test_junit(written):
    report, out = written
    root = ElementTree.parse(out / "junit.xml").getroot()
    names = [(case.get("classname"), case.get("name")) for case in root.iter("testcase")]
    assert names == [(result.subject, result.name) for result in report.results if result.status != "unsupported"]
    assert len(set(names)) == len(names)
    failures = [failure.text for failure in root.iter("failure")]
    assert len(failures) == int(root.get("failures")) == sum(result.status == "fail" for result in report.results)
    assert any("observed" in text and "allowed" in text for text in failures)


def test_the_page_is_self_contained_and_runs_nothing(written):
    page = (written[1] / "report.html").read_text()
    found = tags(page)
    assert {"svg", "h1"} <= {tag for tag, _ in found}
    assert not {"script", "img", "link", "iframe"} & {tag for tag, _ in found}
    targets = {f"#{attributes['id']}" for _, attributes in found if "id" in attributes}
    assert {attributes["href"] for _, attributes in found if "href" in attributes} <= targets
    assert ("Side by side" in page, "&lt;script&gt;" in page) == (True, True)


def test_markdown_stays_text(written):
    html = MarkdownIt("commonmark").enable("table").render((written[1] / "report.md").read_text())
    found = [tag for tag, _ in tags(html)]
    assert not {"script", "img", "a"} & set(found)
    assert found.count("h1") == 1


def test_markdown_fits_a_step_summary(written):
    text = render("report.md", report=replace(written[0], notes=["x" * 999] * 2000))
    assert len(text.encode()) <= 2**20
    assert "Cut short" in text


def test_the_terminal_gets_no_markup_and_no_escape_codes(written, capsys):
    terminal.summarise(written[0])
    text = capsys.readouterr().out
    assert ("[red]x[/red]" in text, "\x1b" in text) == (True, False)


def test_out_replaces_only_its_own_files(written, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for _ in range(2):
        reporting.write(written[0], tmp_path)
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(UsageError, match="not written by lsi-audit"):
        audit(out=tmp_path)
    assert (tmp_path / "notes.txt").read_text() == (tmp_path / "report.md").read_text() == "mine"


def test_a_write_that_fails_changes_nothing(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(UsageError, match="cannot write"):
        storage.write({tmp_path / "a": "new", tmp_path / "a" / "b": "new"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.browser
@pytest.mark.parametrize("width", [1200, 500])
def test_the_page_in_chromium(written, tmp_path, width):
    """The page is framed at that width, and must not scroll sideways as a whole."""
    shutil.copy(written[1] / "report.html", tmp_path)
    (tmp_path / "frame.html").write_text(
        f"<iframe src=report.html width={width} height=900 "
        "onload='const d = this.contentDocument, e = d.documentElement;"
        "document.title = [e.scrollWidth <= e.clientWidth, d.querySelector(`svg`).clientWidth > 200, d.title].join()'>"
        "</iframe>"
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    command = [shutil.which("chromium"), *flags.split(), *["--no-sandbox"] * (os.geteuid() == 0)]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "frame.html").as_uri()]
    assert (
        "<title>true,true,lsi-audit: Failed"
        in subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    )
