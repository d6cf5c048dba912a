import json
from pathlib import Path

import pytest
from pvjit.evidence.fuzz.programs import generate
from pvjit.evidence.fuzz.trial import Settings, try_program


def test_generated_programs_show_no_difference(cli):
    report = json.loads(cli("fuzz", "--programs", "150", "--shrink", "0", "--json").stdout)
    assert report["failures"] == []
    assert report["native"] >= 145
    assert report["completed"] >= 60


def test_a_seed_gives_one_program():
    assert generate(7) == generate(7) != generate(8)


def test_planted_fault_is_found_shrunk_and_traced_to_its_pass(cli):
    done = cli(
        "fuzz", "--programs", "25", "--shrink", "1", "--inject-fault", "dropped-write", "--json"
    )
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
