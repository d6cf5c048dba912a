import json

import pytest
from support import ROOT

FAULT = ("--inject-fault", "add-to-sub")


@pytest.fixture
def parity(cli, write):
    def run(body, *options):
        path = write(f"import math, os\nONE = 1.0\n{body}")
        done = cli("parity", path, "--json", *options)
        (row,) = json.loads(done.stdout)["subjects"]
        assert done.returncode == (0 if row["passed"] else 1)
        return row

    return run


def test_fixtures_pass_and_the_report_is_written(cli, tmp_path):
    done = cli("parity", ROOT / "examples/parity", "--size", "80")
    report = json.loads((tmp_path / ".cache/parity.json").read_text())
    assert (done.returncode, report["schema_version"]) == (0, 1)
    assert [row["bucket"] for row in report["subjects"]] == ["OK", "OK", "expected_error"]
    assert cli("parity", ROOT / "examples/parity", "--limit", "2", *FAULT).stdout.endswith(
        "0 passed, 2 failed\n"
    )


# The planted fault makes `ONE + 1` zero, and that is how the two sides are told apart.
@pytest.mark.parametrize(
    ("body", "options", "bucket", "passed"),
    [
        ("return ONE", [], "OK", True),
        ("return ONE + 1", [], "MISMATCH", False),
        ("print(ONE + 1)", [], "MISMATCH", False),
        ("return 1 / (ONE + 1)", [], "MISMATCH", False),
        ("c = ONE + 1; return lambda: c", [], "MISMATCH", False),
        ("G['a'].append(ONE + 1)\nG = {'a': []}", [], "MISMATCH", False),
        ("C.x = ONE + 1\nclass C: pass", [], "MISMATCH", False),
        ("C.x = ONE\nclass C: pass\nPID = os.getpid()", [], "OK", True),
        ("return np.random.random()\nimport numpy as np", [], "OK", True),
        ("import zlib; return zlib.compressobj()", [], "inconclusive", False),
        ("return {'a': 1, str(ONE + 1): 2}", [], "structural_only", True),
        ("return {'a': 1, str(ONE + 1): 2}", ["--strict-keys"], "structural_only", False),
        ("return {str(ONE + 1): 2}", [], "MISMATCH", False),
        (
            "return {'a': 1, 'time_ms': ONE + 1}",
            ["--ignore-keys", "time*"],
            "ignored_keys_only",
            True,
        ),
        ("return {'time_ms': ONE + 1}", ["--ignore-keys", "*"], "MISMATCH", False),
        ("return {'a': 1, 'b': 2} if ONE + 1 else {'b': 2, 'a': 1}", [], "MISMATCH", False),
        ("return 1 / 0", [], "both_error_same", True),
        ("return 1 / 0", ["--strict-errors"], "both_error_same", False),
        ("return 1 / 0\nEXPECTED_ERROR = 'ArithmeticError'", [], "expected_error", True),
        ("return 1 / 0\nEXPECTED_ERROR = KeyError", [], "both_error_same", True),
        ("return {}[ONE + 1]", [], "both_error", False),
        ("return 1 / (ONE + -1)", [], "interp_error", False),
        ("pass\nimport absent", [], "interp_error", False),
        ("yield locals()", [], "compile_error", False),
        ("while not ONE + 1: pass", ["--timeout", "2"], "timeout", False),
        ("return ONE + 1 or os.abort()", [], "crashed", False),
        ("return [10**17 + int(ONE)]", ["--rtol", "0.1"], "MISMATCH", False),
        ("return [math.nan if ONE + 1 else 1.0]", ["--atol", "9"], "MISMATCH", False),
        ("return [math.nan if ONE + 1 else None]", [], "MISMATCH", False),
    ],
)
def test_bucket(parity, body, options, bucket, passed):
    row = parity(f"def main():\n {body}", *FAULT, *options)
    assert (row["bucket"], row["passed"]) == (bucket, passed)
    assert row["public_claim_allowed"] == (bucket == "OK")


@pytest.mark.parametrize(
    ("result", "option"),
    [
        ("[ONE + 1e-9, math.nan]", ["--rtol", "1e-6"]),
        ("[ONE + 1e-9, math.nan]", ["--atol", "1e-6"]),
        ("[math.nan if ONE + 1 else None]", ["--none-is-nan"]),
    ],
)
def test_agreement_within_a_tolerance_is_drift(parity, result, option):
    row = parity(f"def main(): return {result}", *FAULT, *option)
    assert (row["passed"], row["drift_detected"], row["public_claim_allowed"]) == (
        True,
        True,
        False,
    )


def test_mismatch_gives_key_index_values_and_count(parity):
    row = parity("def main(n): return {'s': [5.0 + k for k in range(n)]}", "--size", "4", *FAULT)
    found = row["first_difference"]
    assert [found[key] for key in ("path", "expected", "actual", "count")] == [
        "result['s'][1]",
        "6.0",
        "4.0",
        3,
    ]


def test_partly_compiled_subject_is_compared_and_marked(parity, monkeypatch):
    monkeypatch.setenv("PVJIT_DISABLE", "1")
    row = parity("def run():\n locals()\n return 1", "--function", "run")
    assert (row["bucket"], row["partial"]) == ("OK", True)


def test_doctests(parity):
    source = 'def f(x):\n """\n >>> f(1)\n 2\n >>> f(None)\n """\n return x + 1'
    assert parity(source, "--doctests")["bucket"] == "OK"
    assert parity(source, "--doctests", *FAULT)["bucket"] == "MISMATCH"


@pytest.mark.parametrize("path", [".", "absent.py"])
def test_selecting_nothing_exits_3(cli, write, path):
    write("x = 1")
    assert cli("parity", path).returncode == 3
