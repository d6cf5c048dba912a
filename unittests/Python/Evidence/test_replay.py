import json
import math
import operator
import platform
import subprocess

import numpy as np
import pytest
from pvjit import _native
from pvjit.evidence.database import coverage, operands, outside, powers, tally, tiers
from pvjit.evidence.database.families import generated_families
from pvjit.evidence.database.family import Case, Family, Reference, Variant
from pvjit.evidence.database.object_family import WARMING_CALLS, unshared, warm_up
from pvjit.evidence.database.replay_family import placement, replay_family, replay_variant
from support import ROOT

PROGRAM = """
import numpy as np

def shift(out, a, *, by):
    for i in range(len(out)):
        out[i] = a[i] + by
    return out

def divide(a, b):
    return a / b

def main():
    a = np.arange(6.0)
    shift(a[1:], a[:-1], by=0.5)
    divide(1.0, 3.0)
    try:
        divide(1, 0)
    except ZeroDivisionError:
        pass
"""


@pytest.fixture
def replay(cli):
    def run(*arguments):
        done = cli("replay", *arguments, "--json", "--workers", 1)
        rows = {row["name"]: row for row in json.loads(done.stdout)["rows"]}
        return done, rows

    return run


def statuses(rows):
    return {name: row["status"] for name, row in rows.items()}


def test_the_sentinel_tier_passes_natively(replay, tmp_path):
    done, rows = replay("--tier", "sentinel")
    assert {name: row for name, row in rows.items() if row["status"] != "passed"} == {}
    assert done.returncode == 0 and "past failure: deleted argument" in rows
    assert json.loads((tmp_path / ".cache/replay.json").read_text()) == json.loads(done.stdout)


@pytest.mark.parametrize(
    ("fault", "family"),
    [
        ("add-to-sub", "a + b"),
        ("truncating-modulo", "a % b"),
        ("dropped-write", "a[i] = x"),
        ("add-to-sub", "array + array"),
        ("square-as-product", "x ** 2 in a loop"),
    ],
)
def test_the_sentinel_tier_catches_a_planted_fault(replay, fault, family):
    done, rows = replay("--only", family, "--inject-fault", fault)
    assert (done.returncode, statuses(rows)) == (1, {family: "mismatch"})
    assert "Oracle mismatch: compiled result differs from CPython" in done.stderr


def test_every_compiled_builtin_has_records_that_call_it():
    families = {family.name: family for family in generated_families()}
    for name in _native.build_info()["builtins"]:
        first = families[name].variants[0]
        assert f"{name.rpartition('.')[2]}(" in first.source and list(first.cases()), name


@pytest.fixture
def replayed(monkeypatch):
    """Replays a variant, and gives its row and the compiled function that replay used."""
    made = []

    def compiled(*arguments):
        made.append(tally.compiled(*arguments))
        return made[-1]

    def run(variant):
        counts = tally.Tally(variant.label)
        replay_variant(variant, None, counts)
        return counts.row(), made[-1]

    monkeypatch.setattr("pvjit.evidence.database.replay_family.compiled", compiled)
    return run


def families_in(*groups):
    return [pytest.param(f, id=f.name) for f in generated_families() if f.group in groups]


@pytest.mark.parametrize("family", families_in("array operators", "ufuncs", "reductions"))
def test_whole_array_families_are_replayed_fused(replayed, family):
    row, jitted = replayed(family.variants[0])
    assert row["status"] == "passed", row
    assert coverage.FUSED_REMARK in jitted.explain()
    # A call that exits is finished by NumPy, and would pass whatever the compiled pass does.
    assert jitted.stats()["completed_calls"] > row["records"] / 2


def test_only_one_variant_of_a_family_leaves_whole_arrays_to_numpy(replayed):
    for family in (each for each in generated_families() if each.group in tiers.WHOLE_ARRAYS):
        on_arrays = [each for each in family.variants if "[" in "".join(each.kinds)]
        (exact,) = [each for each in on_arrays if each.exact_warnings]
        if family.name == "array / array":
            row, jitted = replayed(exact)
            assert row["status"] == "passed" and coverage.FUSED_REMARK not in jitted.explain()


@pytest.mark.parametrize(
    "family", families_in("views", "powers", *tiers.ROUTINES, "random numbers", "times and records")
)
def test_views_and_powers_are_replayed_natively(replayed, family):
    row, jitted = replayed(family.variants[0])
    assert row["status"] == "passed", row
    # One of the arrays is read-only, for which NumPy has to raise.
    assert "stayed slow:" not in jitted.explain() or family.name.endswith(
        ("Generator.shuffle", "RandomState.shuffle")
    )
    # Most pairs of edge values are parameters that a distribution refuses.
    share = 4 if family.group in ("random numbers", "linear algebra") else 2
    assert jitted.stats()["completed_calls"] > row["records"] / share


def test_families_have_names_of_their_own():
    names = [family.name for family in generated_families()]
    assert len(set(names)) == len(names)


def test_every_variant_on_objects_has_a_case_to_warm_up_on():
    for family in (each for each in generated_families() if each.group in tiers.OBJECTS):
        for variant in family.variants:
            calls = []
            warm_up(lambda *arguments: calls.append(arguments), variant)
            assert len(calls) == WARMING_CALLS, (variant.label, variant.kinds)


@pytest.mark.parametrize("name", [*tiers.SENTINEL_OBJECTS, "str.split", "isinstance"])
def test_families_on_objects_are_replayed_by_the_speculating_version(replayed, name):
    (family,) = (each for each in generated_families() if each.name == name)
    # Numbers alone leave nothing to speculate on.
    on_objects = (each for each in family.variants if not {*each.kinds} <= {"int", "bool", "float"})
    row, jitted = replayed(next(on_objects))
    assert row["status"] == "passed", row
    # The first version only watches.
    assert jitted.stats()["compilations"] >= 2


def test_each_call_on_objects_gets_values_that_nothing_else_holds():
    given = ([5000, 2.5, "ab"], {"a": 5000})
    items, table = unshared(given)
    assert (items, table) == given
    assert not any(map(operator.is_, [*items, table["a"]], [*given[0], given[1]["a"]]))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="another pow may round correctly")
def test_the_powers_meet_inputs_on_which_a_shortcut_is_wrong():
    assert sum(x**2 != x * x for x in powers.hard_inputs(2)) > 40
    assert sum(x**0.5 != math.sqrt(x) for x in powers.hard_inputs(0.5)) > 40


@pytest.mark.parametrize("layout", ["flat", "strided", "C", "F", "sliced", "F3", "sliced3"])
def test_a_layout_keeps_the_values(layout):
    values = operands.noise("int16", (3, 4, 5)[: operands.RANKS[layout]])
    for array in operands.arrangements(values, layout):
        assert np.array_equal(array, values)
        assert array.flags.forc == (not layout.startswith("s"))


def test_a_copy_does_not_pass_for_a_view():
    a = np.arange(6.0)
    placements = [placement(each, (a,)) for each in (a, a[:], a[::-1], a.copy())]
    assert all(placements.count(each) == 1 for each in placements)


def test_the_coverage_page_is_current():
    page = ROOT / "docs/coverage.md"
    hint = "run: pvjit replay --coverage docs/coverage.md"
    assert page.read_text(encoding="utf-8") == coverage.page(generated_families()) + "\n", hint


def test_unsupported_rows_gate_nothing(replay):
    done, rows = replay("--tier", "full", "--only", "eval", "--only", "chr", "--fail-on-fallback")
    assert (done.returncode, statuses(rows)) == (0, {"chr": "passed", "eval": "unsupported"})


def test_shards_split_a_tier(replay):
    selection = ("--tier", "full", "--only", "math.is[fin]*")
    parts = [list(replay(*selection, "--shard", f"{index}/2")[1]) for index in (1, 2)]
    assert all(parts)
    assert sorted(parts[0] + parts[1]) == ["math.isfinite", "math.isinf", "math.isnan"]


def test_a_diff_adds_the_families_that_it_touches(tmp_path, write, monkeypatch):
    def names():
        return {family.name for family in tiers.select("sentinel", [], "HEAD")}

    monkeypatch.chdir(tmp_path)
    source = write("", "lib/Frontend/Builtins/Ufuncs.cpp")
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Start"]):
        subprocess.run(["git", *command], check=True, capture_output=True)
    write("", "docs/page.md")
    assert names() == {family.name for family in tiers.sentinel()}
    source.write_text("// changed")
    assert "numpy.tanh" in names() and "math.tanh" not in names()
    write("", "lib/Transforms/New.cpp")
    assert "math.tanh" in names()


@pytest.mark.parametrize("name", [outside.NUMPY_SET, outside.CPYTHON_SET])
def test_an_outside_set_is_replayed(name):
    families = [each for each in outside.outside_sets()[name] if each.name.endswith(("exp", "erf"))]
    if not families:
        pytest.skip(f"{name} is not installed")
    row = replay_family(families[0], None).row()
    assert row["passed"] == row["records"] > 20, row


def test_an_outside_reference_is_held_to_its_tolerance():
    references = [Reference(2 + n * math.ulp(2), 3 * math.ulp(2)) for n in (3, 4)]
    cases = [Case((4.0,), each) for each in (*references, Reference(ValueError))]
    variant = Variant("def f(a): return math.sqrt(a)", lambda: cases)
    row = replay_family(Family("sqrt", "math", [variant]), None).row()
    assert (row["passed"], row["changed"]) == (1, 2)


def test_recorded_calls_replay_after_a_move(cli, replay, write, tmp_path):
    cli("record", write(PROGRAM, "old/src/program.py"), "--out", "old/calls.jsonl")
    (tmp_path / "old").rename(tmp_path / "new")
    done, rows = replay("new/calls.jsonl")
    assert done.returncode == 0
    assert {name: row["passed"] for name, row in rows.items()} == dict(shift=1, divide=2, main=1)
    done, rows = replay("new/calls.jsonl", "--inject-fault", "add-to-sub")
    assert (done.returncode, rows["shift"]["status"]) == (1, "mismatch")
    assert "new/calls.jsonl, line 1" in done.stderr


@pytest.mark.parametrize(("rtol", "code", "status"), [(0, 1, "changed"), (1e-9, 0, "drift")])
def test_an_edit_is_not_blamed_on_the_compiler(cli, replay, write, rtol, code, status):
    cli("record", write(PROGRAM), "--rtol", rtol)
    write(PROGRAM.replace("a / b", "a / b + 1e-12"))
    done, rows = replay("calls.jsonl", "--only", "divide")
    assert (done.returncode, statuses(rows)) == (code, {"divide": status})


def test_a_crash_and_a_hang_get_rows(cli, replay, write):
    cli("record", write("def f(): pass\ndef g(): pass\ndef main(): f(), g()"))
    write("import os, time\ndef f(): os.abort()\ndef g(): time.sleep(60)\ndef main(): pass")
    done, rows = replay("calls.jsonl", "--timeout", 2)
    assert done.returncode == 1
    assert statuses(rows) == {"f": "crashed", "g": "timeout", "main": "passed"}


def test_a_record_that_ran_no_native_code_does_not_pass(cli, replay, write, monkeypatch):
    cli("record", write("def main(): return 1"))
    monkeypatch.setenv("PVJIT_DISABLE", "1")
    done, rows = replay("calls.jsonl")
    assert (done.returncode, statuses(rows)) == (3, {"main": "not_native"})
    assert replay("calls.jsonl", "--fail-on-fallback")[0].returncode == 2


def test_bad_input_exits_3(cli, write):
    program = write("def main(): return 1")
    cli("record", program)
    program.unlink()
    for arguments, message in [
        (["calls.jsonl"], "calls.jsonl, line 1: cannot read"),
        (["calls.jsonl", "--out", "calls.jsonl"], "would overwrite the records"),
        ([write("\n{", "bad.jsonl")], "bad.jsonl, line 2: not JSON"),
        ([write("", "empty.jsonl")], "no records were selected"),
        (["--shard", "3/2"], "is not I/N"),
        (["--changed-since", "nowhere"], "git says"),
    ]:
        done = cli("replay", *arguments)
        assert done.returncode == 3 and message in done.stderr, arguments
