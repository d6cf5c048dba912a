import functools
import hashlib
import http.server
import json
import threading

import pytest
from pvjit import _native
from pvjit.cli import main
from pvjit.evidence.score import certification, evidence, metrics, verdicts
from pvjit.evidence.score.manifest import Case, Certification, read_manifest
from support import ROOT

TRACKS = ROOT / "benchmarks/bugs"
BUG = {
    "name": "bug",
    "dataset": "test",
    "tier": "private",
    "workspace": ".",
    "module": "subject",
    "targets": ["f"],
    "expected_targets": ["f"],
    "expected_outcome": "bug",
    "pair_id": "pair",
    "inject_fault": "truncating-modulo",
    "examples": 40,
}
CLEAN = BUG | {"name": "clean", "expected_outcome": "clean", "inject_fault": None}


def toml(cases, policy=None):
    tables = [("[certification]", policy or {}), *(("[[cases]]", case) for case in cases)]
    lines = []
    for header, table in tables:
        lines += [header, *(f"{k} = {json.dumps(v)}" for k, v in table.items() if v is not None)]
    return "\n".join(lines)


@pytest.fixture
def score(cli, write, tmp_path):
    write("def f(x: int):\n    return x % 7\ndef g(x):\n    return x\n")

    def run(cases, *options, policy=None):
        path = write("\ufeff" + toml(cases, policy).replace("\n", "\r\n"), "bugs.toml")
        done = cli("score", "--bug-manifest", path, "--workers=1", "--output-json=o.json", *options)
        return done.returncode, json.loads((tmp_path / "o.json").read_text())

    return run


def verdicts_in(report):
    return [case["verdict"] for case in report["cases"]]


@pytest.mark.parametrize(
    ("successes", "trials", "bound"), [(3, 3, 0.4385), (0, 5, 0), (8, 10, 0.4902), (16, 16, 0.8064)]
)
def test_wilson_bound(successes, trials, bound):
    assert metrics.wilson_lower_bound(successes, trials, 0.95) == pytest.approx(bound, abs=5e-5)


def test_every_verdict(score):
    cases = [
        BUG,
        BUG | {"name": "absent", "inject_fault": None},
        CLEAN,
        CLEAN | {"name": "unfixed", "inject_fault": "truncating-modulo"},
        BUG | {"name": "range", "requires_python": "<3"},
        BUG | {"name": "exact", "python_version": "3.1"},
        BUG | {"name": "elsewhere", "workspace": "missing"},
        CLEAN | {"name": "no inputs", "targets": ["g"], "expected_targets": None},
        BUG | {"name": "other tier", "tier": "public"},
    ]
    status, report = score(cases, "--benchmark-tier=private")
    expected = ["hit", "miss", "correct_rejection", "false_positive", *["blocked"] * 3, "error"]
    assert (status, verdicts_in(report)) == (1, expected)
    assert {(each["successes"], each["trials"]) for each in report["metrics"].values()} == {(1, 2)}


def test_a_miss_fails_only_a_check(score):
    missed = [BUG | {"inject_fault": None}]
    assert (score(missed)[0], score(missed, "--check")[0]) == (0, 1)


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"expected_error_type": "ValueError", "expected_error_message": "domain"}, "hit"),
        ({"expected_targets": [], "expected_files": ["subject.py"]}, "hit"),
        ({"expected_targets": ["subject:f"], "expected_witness_sha256": "a" * 64}, "hit"),
        ({"expected_targets": ["g"]}, "miss"),
        ({"expected_files": ["other.py"]}, "miss"),
        ({"expected_error_type": "TypeError"}, "miss"),
        ({"expected_error_message": "range"}, "miss"),
        ({"expected_witness_sha256": "b" * 64}, "miss"),
    ],
)
def test_a_hit_is_the_expected_bug(change, verdict):
    row = {"name": "f", "status": "difference", "confirmed": True, "reason": "differs"}
    row |= {"error_type": "ValueError", "error_message": "math domain error"}
    report = {"functions": [row | {"witness": {"sha256": "a" * 64}}], "failing": ["f"]}
    assert verdicts.judge(Case(**BUG | change), report).verdict == verdict


@pytest.mark.parametrize(
    ("policy", "change", "row", "failure"),
    [
        ({}, {"fix_commit": "abc1234", "oracle_url": "https://example.org/abc1234"}, {}, None),
        ({}, {"fix_commit": "abc1234", "oracle_url": "http://example.org/abc1234"}, {}, "https"),
        ({}, {"fix_commit": "abc1234", "oracle_url": "https://example.org/main"}, {}, "https"),
        ({}, {"oracle_source": "upstream fix"}, {}, "fix_commit"),
        ({}, {"pair_id": "alone"}, {}, "needs both"),
        ({}, {}, {"evidence": "none"}, "no verified evidence"),
        ({}, {}, {"verdict": "blocked"}, "blocked"),
        ({"min_positive_cases": 5}, {}, {}, "min_positive_cases"),
        ({"min_negative_cases": 5}, {}, {}, "min_negative_cases"),
        ({"min_recall": 0.8}, {}, {}, "min_recall"),
        ({"min_confidence_bound": 0.4}, {}, {}, "lower bound of recall"),
    ],
)
def test_certification_rules(policy, change, row, failure):
    counts = {"hit": 3, "miss": 1, "correct_rejection": 4, "false_positive": 0}
    good = {"verdict": "hit", "evidence": "verified"}
    result = certification.assess(
        Certification(**{"enabled": True, "min_recall": 0.75} | policy),
        [Case(**BUG | change), Case(**CLEAN)],
        [good | row, good],
        metrics.measure(counts, 0.95),
    )
    assert result["passed"] == (failure is None)
    assert all(failure in each for each in result["failures"])


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as listening:
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}", requests
        listening.shutdown()


def test_evidence(score, cli, write, server, tmp_path):
    cases = [case | {"evidence_path": "pair.json"} for case in (BUG, CLEAN)]
    status, report = score(cases, "--pin-evidence", "--check", policy={"enabled": True})
    assert (status, report["certification"]["assurance"]) == (0, "self-attested")
    pinned = json.loads((tmp_path / "pair.json").read_text())

    def failed_checks(change, *options):
        path = write(json.dumps(pinned | change), "changed.json")
        done = cli("score", "--verify-evidence", path, "--json", "--workers=1", *options)
        failed = [each["name"] for each in json.loads(done.stdout)["checks"] if not each["passed"]]
        assert done.returncode == bool(failed)
        return failed

    url, requests = server
    write("good", "good")
    write("evil", "evil")
    pin = {"sha256": hashlib.sha256(b"good").hexdigest(), "size": 4}
    sources = {"sources": [pin | {"location": f"{url}/{name}"} for name in ("good", "evil", "no")]}
    assert (failed_checks(sources), requests) == ([], [])
    assert failed_checks(sources, "--online-sources") == [f"source {url}/evil", f"source {url}/no"]
    assert len(failed_checks({"bug": pinned["clean"], "clean": pinned["bug"]})) == 2
    assert failed_checks({"fixtures": []}) == ["fixture subject.py"]

    _, report = score([cases[0] | {"inject_fault": "add-to-sub"}])
    assert "about another" in report["cases"][0]["reason"]
    write((tmp_path / "subject.py").read_text().replace("7", "9"))
    assert failed_checks({}) == ["fixture subject.py"]
    assert verdicts_in(score(cases[1:])[1]) == ["error"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (toml([BUG | {"tier": "public", "allowed_for_optimization": True}]), "'bug': a public"),
        (toml([BUG | {"expected_outcome": "maybe"}]), "'bug': expected_outcome"),
        (toml([BUG | {"requires_python": "3.11 or so"}]), "'bug': requires_python"),
        (toml([BUG | {"python_version": ">=3"}]), "'bug': python_version"),
        (toml([BUG | {"targets": "f"}]), "'bug': targets must be a list"),
        (toml([BUG | {"module": None}]), "'bug': module is missing"),
        (toml([BUG | {"expected_targets": None}]), "'bug': a bug needs"),
        (toml([BUG | {"inject_fault": "typo"}]), "'bug': there is no fault"),
        (toml([BUG | {"typo": 1}]), "'bug': unknown key"),
        (toml([BUG, BUG]), "'bug': another case"),
        (toml([BUG], {"confidence_level": 1}), "confidence_level"),
        (toml([BUG | {"workspace": "missing"}]), "every case is blocked"),
        ("cases = 3", "[[cases]]"),
        ("", "has no cases"),
        ("[[cases", "bugs.toml"),
        (b"\xff", "not UTF-8"),
    ],
)
def test_bad_manifest(write, capsys, tmp_path, text, message):
    path = write(text, "bugs.toml")
    assert main(["score", f"--bug-manifest={path}", f"--out={tmp_path / 'o.json'}"]) == 3
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("text", ["", "[]", '{"schema_version": 1, "bug": 3}'])
def test_bad_evidence(write, capsys, text):
    assert main(["score", f"--verify-evidence={write(text, 'pair.json')}"]) == 3
    assert "pair.json" in capsys.readouterr().err


def test_shipped_tracks_are_whole():
    planted, public, private = (
        read_manifest(TRACKS / name / "manifest.toml") for name in ("planted", "public", "private")
    )
    assert {case.inject_fault for case in planted.cases} == {None, *_native.build_info()["faults"]}
    assert not public.certification.enabled and not private.certification.enabled
    for manifest in (planted, public):
        for case in manifest.cases:
            read = evidence.read_evidence(manifest.folder / case.evidence_path)
            assert read.fixtures
            assert not any(evidence.fixture_problem(read.path.parent, pin) for pin in read.fixtures)


# A whole track takes too long for this suite.
@pytest.mark.parametrize(
    ("track", "pairs"),
    [("planted", ("fused-multiply-add",)), ("public", ("numba-9484",))],
)
def test_part_of_a_track(score, track, pairs):
    manifest = read_manifest(TRACKS / track / "manifest.toml")
    cases = [
        vars(case)
        | {
            "workspace": str(manifest.workspace(case)),
            "evidence_path": str(manifest.folder / case.evidence_path),
        }
        for case in manifest.cases
        if case.pair_id in pairs
    ]
    status, report = score(cases, "--check", policy={"enabled": True})
    assert (status, verdicts_in(report)) == (0, ["hit", "correct_rejection"] * len(pairs))
