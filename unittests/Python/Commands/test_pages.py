"""Web pages, notebooks, colour and help."""

import html.parser
import json
import shlex

import pytest
from pvjit.cli import COMMANDS, build_parser, parse
from support import run_python

HOSTILE = "</td></style><script>alert(1)</script>&amp;"
SOURCE = f"""\
import decimal
def mixed():
    total = 1
    # {HOSTILE}
    for i in range(70):
        text = decimal.Decimal(i)
        total = total * 1000003 + len({HOSTILE!r})
    return total
def main():
    return sum(i * 0.5 for i in range(1000))
mixed.__code__ = mixed.__code__.replace(co_qualname={HOSTILE!r})
"""


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.rows, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert not {"src", "href"} & set(dict(attributes)), "it should be self-contained"
        if tag == "tr":
            self.rows.append(dict(attributes).get("class"))

    def handle_data(self, data):
        self.text += data


def test_explain_shades_each_line_and_keeps_text_as_text(cli, write, tmp_path):
    path = write(SOURCE, "<i>é & co.py")
    assert cli("explain", path, "--function", "mixed", "--html", "page.html").returncode == 0
    page = Page((tmp_path / "page.html").read_text())
    assert page.rows == ["native", "native", "", "native", "generic", "exited", "native"]
    assert not {"script", "i"} & set(page.tags)
    for text in (f"# {HOSTILE}", path.name, "total: int", "mask it with &"):
        assert text in page.text


def test_bench_charts_every_timed_run(cli, write, tmp_path):
    done = cli("bench", write(SOURCE, "<i>.py"), "--runs", "7", "--json", "--html", "page.html")
    report, page = json.loads(done.stdout), Page((tmp_path / "page.html").read_text())
    assert len(report["cpython_runs_ms"]) == len(report["native_runs_ms"]) == 7
    assert (page.tags.count("circle"), "i" in page.tags) == (14, False)
    assert f"{report['native_ms']:.3g} ms" in page.text


def test_bench_charts_nothing_that_was_not_earned(cli, write, tmp_path):
    source = "def main():\n    return sum(i + 1 for i in range(9))"
    done = cli("bench", write(source), "--inject-fault", "add-to-sub", "--html", "page.html")
    page = Page((tmp_path / "page.html").read_text())
    assert (done.returncode, "svg" in page.tags, "No claim" in page.text) == (1, False, True)


def test_a_function_from_a_notebook_compiles_and_renders(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    printed = run_python("""
        import json
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        shell.run_cell("import pvjit")
        shell.run_cell("@pvjit.jit\\ndef halve(n):\\n    half = n / 2\\n    return half")
        shell.run_cell("half = halve(3); shown = halve.explain()")
        names = shell.user_ns
        forms, _ = shell.display_formatter.format(names["shown"])
        print(json.dumps([names["half"], names["halve"].stats()["completed_calls"], forms]))
    """)
    half, completed, forms = json.loads(printed)
    assert (half, completed) == (1.5, 1)
    assert forms["text/plain"].startswith("Function: halve\nStatus: COMPILED_FULL")
    assert "    half = n / 2" in Page(forms["text/html"]).text


def test_colour_is_only_for_people_who_want_it(cli, write, monkeypatch):
    path = write(SOURCE)

    def is_coloured(*arguments):
        return "\x1b[" in cli("compile", path, "--no-run", *arguments).stdout

    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    assert not is_coloured()
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert (is_coloured(), is_coloured("--json")) == (True, False)
    monkeypatch.setenv("NO_COLOR", "1")
    assert not is_coloured()


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_the_help_are_valid(command, capsys):
    with pytest.raises(SystemExit):
        build_parser([command]).parse_args([command, "--help"])
    _, _, examples = capsys.readouterr().out.partition("examples:\n")
    assert examples
    for line in examples.splitlines():
        assert parse(shlex.split(line)[1:]).run
