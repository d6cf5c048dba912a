import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, needs_libpython

SUM = """
def total(n):
    t = 0
    for i in range(n):
        t = t + i
    return t

def main():
    return total(1000)
"""
MISMATCH = "Oracle mismatch: compiled result differs from CPython"


def test_bench_prints_a_checked_speed_up(cli):
    done = cli("bench", ROOT / "examples/heat.py", "--runs", "1")
    assert done.returncode == 0
    assert all(text in done.stdout for text in ("COMPILED_FULL", "passed", "Speed-up:"))


def test_bench_json_is_alone_on_standard_output(cli, write):
    noisy = "import os\nprint('importing')\nos.write(1, b'raw')\n" + SUM.replace(
        "return total", "print('x'); os.write(1, b'y'); return total"
    )
    report = json.loads(cli("bench", write(noisy), "--json").stdout)
    assert (report["schema_version"], report["target"]) == (1, "main")
    assert (report["correct"], report["ground_truth"]) == (True, "499500")
    assert report["speedup"] == report["cpython_ms"] / report["native_ms"]
    assert report["functions"][0]["claim_tier"] == "public"


@pytest.mark.parametrize(
    ("source", "oracle"),
    [
        ("import time\ndef main(): return time.time_ns()", "inconclusive"),
        ("def main():\n yield 1", "not_run"),
    ],
)
def test_no_speed_up_without_a_claim(cli, write, source, oracle):
    done = cli("bench", write(source), "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["speedup"], report["native_ms"]) == (0, None, None)
    assert report["functions"][0]["cpython_oracle_status"] == oracle
    assert "Speed-up" not in cli("bench", "subject.py").stdout


def test_state_of_the_module_is_the_same_for_both_sides(cli, write):
    source = "import random\nrandom.seed(1)\nseen = []\n"
    source += "def main():\n seen.append(random.random())\n return seen"
    report = json.loads(cli("bench", write(source), "--json").stdout)
    assert report["correct"] is True
    # A fallback is correct too.
    assert report["functions"][0]["claim_tier"] == "public"


@pytest.mark.parametrize("command", ["bench", "compile", "explain"])
def test_planted_fault_is_caught(cli, write, command):
    done = cli(command, write(SUM), "--inject-fault", "add-to-sub")
    assert (done.returncode, "FAILED" in done.stdout, "Speed-up" in done.stdout) == (1, True, False)
    assert f"{MISMATCH} in main(): result: CPython gave 499500" in done.stderr


@pytest.mark.parametrize(
    ("body", "finding"),
    [
        ("i = 0\n while i != 5:\n  i = i + 1", "still running"),
        ("i = ONE + 1\n if i != 2:\n  os.abort()", "crashed"),
    ],
)
def test_compiled_run_that_hangs_or_crashes_is_a_mismatch(cli, write, body, finding):
    source = f"import os\nONE = 1.0\ndef main():\n {body}"
    done = cli("compile", write(source), "--inject-fault", "add-to-sub", "--fail-on-fallback")
    assert (done.returncode, MISMATCH in done.stderr, finding in done.stderr) == (1, True, True)


def test_later_run_that_differs_is_drift(cli, write):
    source = "seen = []\ndef main():\n n = len(seen)\n seen.append(0)\n return 5 + n"
    done = cli("compile", write(source), "--inject-fault", "add-to-sub", "--json")
    assert json.loads(done.stdout)["functions"][0]["correctness"]["drift_detected"] is True


def test_compile_validates_what_needs_no_arguments(cli, write, tmp_path):
    done = cli("compile", write(SUM), "--json", "--report", "out/report.json")
    records = json.loads(done.stdout)["functions"]
    assert [(r["name"], r["claim_tier"]) for r in records] == [
        ("total", "unvalidated"),
        ("main", "public"),
    ]
    assert json.loads((tmp_path / "out/report.json").read_text()) == json.loads(done.stdout)

    strict = cli("compile", "subject.py", "--fail-on-fallback")
    assert strict.returncode == 2
    assert "Runtime validation not performed: function requires arguments" in strict.stderr
    given = cli(
        "compile", "subject.py", "--function", "total", "--args", "2**4", "--fail-on-fallback"
    )
    assert (given.returncode, "public" in given.stdout) == (0, True)


def test_partial_compile_fails_only_when_asked(cli, write):
    path = write("def main():\n x = 1\n return locals()")
    assert cli("compile", path).returncode == 0
    done = cli("compile", path, "--fail-on-fallback")
    assert (done.returncode, "line 3: locals() needs a real frame" in done.stderr) == (2, True)


def test_no_run_calls_nothing(cli, write, tmp_path):
    path = write("def main():\n open('ran', 'w').close()")
    assert "not_run" in cli("compile", path, "--no-run").stdout
    assert not (tmp_path / "ran").exists()
    assert "RUNS" in cli("compile", "--help").stdout


@pytest.mark.parametrize(
    ("stage", "text"),
    [("py", "py.binary"), ("mlir", "arith."), ("llvm", "define"), ("asm", "entry:")],
)
def test_emit(cli, write, stage, text):
    assert text in cli("compile", write(SUM), "--function", "main", "--emit", stage).stdout


def test_explain_shows_types_by_line_and_keeps_source_as_text(cli, write, tmp_path):
    path = write(SUM.replace("t = 0", "t = 0  # <script>"))
    done = cli("explain", path, "--function", "total", "--args", "10", "--html", "page.html")
    for text in (
        "Status: COMPILED_FULL",
        "Oracle: passed",
        "Public claim allowed: yes",
        "# t: int",
    ):
        assert text in done.stdout
    page = (tmp_path / "page.html").read_text()
    assert ("<script>" in page, "&lt;script&gt;" in page) == (False, True)


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        (SUM, ["bench", "absent.py"], "cannot read absent.py: No such file"),
        (SUM, ["compile", "."], "cannot read .: Is a directory"),
        ("def main(:", ["compile", "subject.py"], "line 1: SyntaxError"),
        (b"x = '\xe9'", ["bench", "subject.py"], "SyntaxError"),
        (
            "import absent",
            ["bench", "subject.py"],
            "Ground-truth execution failed: subject.py, line 1",
        ),
        (SUM, ["explain", "subject.py", "--function", "nope"], "'nope' is not defined"),
        (SUM, ["bench", "subject.py", "--function", "total"], "requires arguments"),
        (
            "def main(): 1 / 0",
            ["bench", "subject.py"],
            "Ground-truth execution failed: ZeroDivisionError",
        ),
        ("import os\ndef main(): os._exit(4)", ["bench", "subject.py"], "status 4"),
        (SUM, ["compile", "subject.py", "--args", "1"], "needs --function"),
        (SUM, ["compile", "subject.py", "--function", "total", "--args", "1 +"], "cannot evaluate"),
        (SUM, ["compile", "subject.py", "--function", "main", "--args", "1"], "does not fit"),
        (SUM, ["bench", "subject.py", "--runs", "0"], "positive"),
        (SUM, ["bench", "subject.py", "--inject-fault", "nope"], "add-to-sub"),
        ("x = 1", ["compile", "subject.py"], "defines no functions"),
    ],
)
def test_bad_input_gets_one_message(cli, write, source, arguments, message):
    write(source)
    done = cli(*arguments)
    assert (done.returncode, done.stdout) == (3, "")
    assert message in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("bom.py", lambda text: text.encode("utf-8-sig")),
        ("crlf.py", lambda text: text.replace("\n", "\r\n").encode()),
        ("latin.py", lambda text: b"# coding: latin-1\n" + text.encode("latin-1")),
        ("données 2/json.py", str.encode),
    ],
)
def test_files_as_users_save_them(cli, write, name, encode):
    write("WORD = 'x'", str(Path(name).with_name("sibling.py")))
    source = "import sibling\ndef main():\n return 'é' + sibling.WORD\n"
    source += "if __name__ == '__main__':\n 1 / 0\n"
    done = cli("bench", write(encode(source), name), "--json")
    assert json.loads(done.stdout)["ground_truth"] == "'éx'"


@needs_libpython
def test_pvjit_compile_is_the_same_command(cli, write):
    program = Path(sys.executable).with_name("pvjit-compile")
    assert program.read_bytes().startswith(b"\x7fELF")
    path = write(SUM, "é.py")
    for extra in (
        [],
        ["--fail-on-fallback"],
        ["--inject-fault", "add-to-sub"],
        ["--function", "x"],
    ):
        done = subprocess.run([program, path, *extra], capture_output=True, text=True)
        expected = cli("compile", path, *extra)
        assert (done.returncode, done.stdout, done.stderr) == (
            expected.returncode,
            expected.stdout,
            expected.stderr,
        )
