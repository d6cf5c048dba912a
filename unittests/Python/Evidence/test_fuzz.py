import argparse
import ast
import json
import warnings
from pathlib import Path

import numpy as np
import pvjit
import pytest
from pvjit.cli.fuzz import settings_for
from pvjit.evidence.fuzz import reduce
from pvjit.evidence.fuzz.differential import Settings, try_program
from pvjit.evidence.fuzz.kinds import GENERATORS, kind_of
from pvjit.evidence.fuzz.programs import generate
from support import outcome


def test_generated_programs_show_no_difference(cli):
    done = cli("fuzz", "--kind", "general", "--programs", "150", "--shrink", "0", "--json")
    report = json.loads(done.stdout)
    assert report["failures"] == []
    assert report["native"] >= 145
    assert report["completed"] >= 60


@pytest.mark.parametrize("kind", ["nests", "arrays"])
def test_programs_of_a_kind_show_no_difference(cli, kind):
    done = cli("fuzz", "--kind", kind, *"--programs 20 --threads 2 --shrink 0 --json".split())
    report = json.loads(done.stdout)
    assert (report["failures"], report["kinds"], report["threads"]) == ([], [kind], 2)
    assert report["native"] >= 19
    assert report["completed"] >= 14


@pytest.mark.parametrize("kind", ["objects", "frames"])
def test_programs_on_objects_show_no_difference(cli, kind):
    report = json.loads(
        cli("fuzz", "--kind", kind, *"--programs 12 --shrink 0 --json".split()).stdout
    )
    assert (report["failures"], report["native"]) == ([], 12)


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_share_of_each_kind_has_the_default_settings_and_some_are_forced_to_exit(kind):
    options = argparse.Namespace(kind=[kind], threads=1, inject_fault=None)
    runs = [each for seed in range(100) for each in settings_for(seed, options)]
    assert runs.count(Settings()) >= 10
    assert sum(each.exit_period > 0 for each in runs) > 5
    assert kind == "general" or sum(each.eager for each in runs) > 30


def test_programs_on_objects_repeat_themselves_and_most_run_to_the_end():
    def calls(source):
        namespace = {"__name__": "fuzzed"}
        exec(source, namespace)
        return [outcome(namespace["subject"], *each) for each in namespace["inputs"]()]

    finished = 0
    for source in map(GENERATORS["objects"], range(50)):
        first = calls(source)
        assert first == calls(source), source
        finished += all(isinstance(ending, str) for ending, _, _ in first)
    assert finished >= 42


@pytest.mark.parametrize(
    "source",
    [
        "class B(A): pass",
        "import itertools, sys\nsys.count = getattr(sys, 'count', itertools.count())\n"
        "def subject(): return next(sys.count)\ndef inputs(): yield ()",
    ],
    ids=["does not load", "does not repeat itself"],
)
def test_shrinking_does_not_take_a_broken_program_for_a_failure(source):
    assert reduce.difference(source, Settings()) is None


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_seed_gives_one_program(kind):
    assert GENERATORS[kind](7) == GENERATORS[kind](7) != GENERATORS[kind](8)


def test_seeds_take_the_kinds_in_turn(cli):
    assert [kind_of(seed, GENERATORS) for seed in range(9, 12)] == ["scans", "pixels", "general"]
    assert [kind_of(seed, ["arrays", "nests"]) for seed in range(2)] == ["nests", "arrays"]
    done = cli("fuzz", *"--kind arrays,general --kind arrays --programs 1 --json".split())
    assert json.loads(done.stdout)["kinds"] == ["general", "arrays"]


def test_unknown_kind_is_refused(cli):
    done = cli("fuzz", "--kind", "nests,loops")
    assert done.returncode == 3
    assert "'loops' is not one of" in done.stderr


def test_threads_reach_every_run():
    options = argparse.Namespace(kind=list(GENERATORS), threads=3, inject_fault=None)
    assert {each.threads for seed in range(30) for each in settings_for(seed, options)} == {3}


def interpreted_calls(source):
    """Each call's arguments afterwards, and whether it raised."""
    namespace = {}
    exec(source, namespace)
    calls = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for arguments in namespace["inputs"]():
            try:
                namespace["subject"](*arguments)
                calls.append((arguments, False))
            except Exception:
                calls.append((arguments, True))
    return calls


@pytest.mark.parametrize(("kind", "least", "most"), [("nests", 110, 160), ("arrays", 140, 190)])
def test_most_programs_run_to_the_end_with_finite_values(kind, least, most):
    programs = [interpreted_calls(GENERATORS[kind](seed)) for seed in range(200)]
    assert least <= sum(not any(raised for _, raised in calls) for calls in programs) <= most
    finite = [
        all(np.isfinite(each).mean() > 0.5 for each in calls[0][0] if np.size(each))
        for calls in programs
    ]
    assert sum(finite) >= 180


def test_nests_have_no_objects_in_their_loops():
    objects = ast.List | ast.Dict | ast.Slice | ast.Try | ast.JoinedStr | ast.Lambda
    for seed in range(100):
        subject = ast.parse(GENERATORS["nests"](seed)).body[-2]
        assert subject.name == "subject"
        assert not any(isinstance(node, objects) for node in ast.walk(subject))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("a[:2]", "a[:2].copy()"),
        ("a[0]", "a[1]"),
        ("a[:2, ::2]", "a[:2, ::3]"),
        ("(a + 1)[:2]", "a[:2] + 1"),
        ("np.ones((2, 3, 4)).transpose(1, 0, 2) + 1", "np.ones((3, 4, 2)).transpose(0, 2, 1) + 1"),
        ("(b := a + 1), b[:]", "(a + 1, (a + 1)[:])"),
        ("a[:]", "np.broadcast_to(a, a.shape)"),
        ("None", "a.base.__setitem__(-1, 1)"),
    ],
)
def test_difference_in_memory_alone_is_seen(monkeypatch, right, wrong):
    source = (
        f"import numpy as np\ndef subject(a): return {right}\n"
        "def inputs(): yield (np.zeros((4, 4))[:3],)"
    )
    assert try_program(source, Settings()).difference is None
    jit = pvjit.jit
    monkeypatch.setattr(
        pvjit, "jit", lambda _, **options: jit(eval(f"lambda a: {wrong}"), **options)
    )
    assert try_program(source, Settings()).difference.startswith("memory")


@pytest.mark.parametrize(
    ("right", "wrong", "aspect"),
    [
        ("x", "x + 0.0", "identity"),
        ("(y := x + 1), y", "x + 1, x + 1", "identity"),
        ("(y := 1), x / 0", "(y := 2), x / 0", "traceback's locals"),
    ],
)
def test_difference_in_identity_or_locals_alone_is_seen(monkeypatch, right, wrong, aspect):
    source = f"subject = lambda x: ({right})\ndef inputs(): yield (2.5,)"
    assert try_program(source, Settings()).difference is None
    jit = pvjit.jit
    monkeypatch.setattr(
        pvjit, "jit", lambda _, **options: jit(eval(f"lambda x: ({wrong})"), **options)
    )
    assert try_program(source, Settings()).difference.startswith(aspect)


@pytest.mark.parametrize(("kind", "seed"), [("nests", 0), ("arrays", 3)])
def test_planted_fault_is_found_in_each_kind(cli, kind, seed):
    arguments = "--programs 5 --shrink 1 --shrink-time 2 --inject-fault dropped-write --json"
    done = cli("fuzz", "--kind", kind, "--seed", seed, *arguments.split())
    failure = json.loads(done.stdout)["failures"][0]
    assert (done.returncode, failure["kind"]) == (1, kind)
    assert "py-inject-fault" in failure["needs"]["passes"]
    assert len(failure["source"]) < len(GENERATORS[kind](failure["seed"]))


def test_planted_fault_is_found_shrunk_and_traced_to_its_pass(cli):
    arguments = "--kind general --programs 25 --shrink 1 --inject-fault dropped-write --json"
    done = cli("fuzz", *arguments.split())
    failure = json.loads(done.stdout)["failures"][0]
    assert (done.returncode, failure["needs"]["passes"]) == (1, ["py-inject-fault"])
    assert len(failure["source"]) < len(generate(failure["seed"])) * 0.7


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("fuzzed/*.py")), ids=lambda p: p.stem
)
@pytest.mark.parametrize("period", [0, 1, 2, 3])
def test_program_that_once_failed(path, period):
    outcome = try_program(path.read_text(), Settings(period))
    assert (outcome.difference, outcome.native) == (None, True)
