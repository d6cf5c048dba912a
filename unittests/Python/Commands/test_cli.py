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
    assert (report["correct"], report["ground_truth"]) == (True, 499500)
    assert report["speedup"] == report["cpython_ms"] / report["native_ms"]
    assert report["functions"][0]["claim_tier"] == "public"


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("None", None),
        ("1 < 2", True),
        ("-(2**70)", -(2**70)),
        ("0.1 * 3", 0.1 * 3),
        ("-0.0", -0.0),
        ("np.float32(0.1)", 0.10000000149011612),
        ("np.uint64(2**64 - 1)", 2**64 - 1),
        ("float('inf')", "inf"),
        ("float('nan')", "nan"),
        ("1j", "1j"),
        ("'5'", "'5'"),
        ("(1, 2)", "(1, 2)"),
        ("signal.SIGINT", "<Signals.SIGINT: 2>"),
        ("np.timedelta64(5, 'ns')", "np.timedelta64(5,'ns')"),
    ],
)
def test_ground_truth_is_a_json_value_where_that_is_exact(cli, write, result, expected):
    path = write(f"import signal, numpy as np\ndef main(): return {result}")
    report = json.loads(cli("bench", path, "--json", "--runs", "1").stdout)
    assert repr(report["ground_truth"]) == repr(expected)


def test_bench_compares_the_state_that_timed_runs_leave(cli, write):
    source = "calls = []\nclass C: pass\ndef main():\n C.x = 1 + len(calls)\n calls.append(0)"
    done = cli("bench", write(source), "--inject-fault", "add-to-sub")
    assert (done.returncode, "globals()['C'].__dict__['x']" in done.stderr) == (1, True)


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
    assert (done.returncode, "line 3: locals() runs in CPython" in done.stderr) == (2, True)


def test_no_run_calls_nothing(cli, write, tmp_path):
    path = write("def main():\n open('ran', 'w').close()")
    assert "not_run" in cli("compile", path, "--no-run").stdout
    assert not (tmp_path / "ran").exists()
    assert "RUNS" in cli("compile", "--help").stdout


TOOL = """
import os, shutil, socket, subprocess
import numpy as np
LOG = open("log.txt", "a")
MAPPED = np.memmap("mapped.bin", dtype="u1", mode="r+")
def clean(): shutil.rmtree("results")
def reset(path="db.txt"): open(path, "w").close()
def notify(): print("sent", file=LOG)
def careful():
    try:
        os.remove("db.txt")
    except OSError:
        pass
def spawn(): subprocess.run(["touch", "spawned"])
def shell(): os.system("touch spawned")
def serve(): socket.socket(socket.AF_UNIX).bind("socket")
class Tools:
    @staticmethod
    def move(): os.rename("db.txt", "moved.txt")
def reads(): return open("db.txt").read(), os.listdir("results")
def maps(): MAPPED[0] += 1
"""


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def tool(write):
    for name in ("results/kept.txt", "db.txt", "log.txt", "mapped.bin"):
        write("data", name)
    return write(TOOL)


def test_functions_that_were_not_named_change_nothing_outside(cli, tool, tmp_path):
    before = files_in(tmp_path)
    done = cli("compile", tool, "--json")
    records = {record["name"]: record for record in json.loads(done.stdout)["functions"]}
    assert (done.returncode, files_in(tmp_path)) == (0, before)
    for name, record in records.items():
        verdict = record["cpython_oracle_status"], record["correctness"]["correct"]
        if name in ("reads", "maps"):
            assert verdict == ("passed", True)
        else:
            assert verdict == ("not_run", None)
            assert record["reason"].endswith(f"name it: --function {name}")
    assert "unlink(db.txt)" in records["careful"]["reason"]

    explained = cli("explain", tool).stdout
    assert ("--function clean" in explained, files_in(tmp_path)) == (True, before)


@needs_libpython
def test_pvjit_compile_confines_them_too(cli, tool, tmp_path):
    before = files_in(tmp_path)
    program = Path(sys.executable).with_name("pvjit-compile")
    done = subprocess.run([program, tool], capture_output=True, text=True, cwd=tmp_path)
    assert (done.stdout, files_in(tmp_path)) == (cli("compile", tool).stdout, before)


def test_a_named_function_runs_for_real_and_what_it_writes_is_compared(cli, write, tmp_path):
    adding = "def save():\n n = 2\n for i in range(4): n += i\n"
    path = write(adding + " with open('out', 'w') as f: f.write(str(n))")
    done = cli("explain", path, "--function", "save")
    assert ("Oracle: passed" in done.stdout, (tmp_path / "out").read_text()) == (True, "8")
    done = cli("compile", path, "--function", "save", "--inject-fault", "add-to-sub")
    assert (done.returncode, "changes to files" in done.stderr) == (1, True)


def test_a_named_function_that_starts_a_process_runs_but_gets_no_pass(cli, tool, tmp_path):
    done = cli("explain", tool, "--function", "spawn")
    assert ("Oracle: inconclusive" in done.stdout, (tmp_path / "spawned").exists()) == (True, True)


def test_a_function_that_never_ends_its_wait_is_given_up_on(cli, write):
    done = cli("compile", write("import time\ndef serve():\n while True: time.sleep(0.1)"))
    assert (done.returncode, "not_run" in done.stdout) == (0, True)


WITHOUT_FILTERS = """
import ctypes, errno, sys
from pvjit.cli import main
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
ALLOW, FAIL = 0x7FFF0000, 0x50000 | errno.ENOSYS
rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
for call in b"seccomp", b"prctl":
    seccomp.seccomp_rule_add(rules, FAIL, seccomp.seccomp_syscall_resolve_name(call), 0)
assert seccomp.seccomp_load(rules) == 0
main(sys.argv[1:])
"""


def test_a_kernel_without_filters_runs_only_what_is_named(write, tmp_path):
    def explain(*options):
        command = [sys.executable, "-c", WITHOUT_FILTERS, "explain", "subject.py", *options]
        return subprocess.check_output(command, text=True, cwd=tmp_path)

    write("def pure(): return 1\ndef save(): open('ran', 'w').close()")
    unnamed = explain()
    assert unnamed.count("Oracle: not_run (the call cannot be confined here") == 2
    assert ("--function pure" in unnamed, (tmp_path / "ran").exists()) == (True, False)
    assert "Oracle: passed" in explain("--function", "pure")
    assert "Oracle: inconclusive" in explain("--function", "save")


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
        "Public claim allowed: True",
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
