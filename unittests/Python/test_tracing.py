"""Profilers, debuggers and coverage see a function that has already been compiled."""

import cProfile
import io
import pdb
import pstats

import coverage
import pvjit
import pytest


def halve(x):
    return x // 2


def steps(n):
    count = 0
    while n > 1:
        n = halve(n)
        count += 1
    return count


@pytest.fixture
def compiled():
    jitted = pvjit.jit(steps)
    jitted(8)
    yield jitted
    jitted(8)
    assert jitted.stats()["native_calls"] == 2


def test_cprofile_counts_an_inlined_callee(compiled):
    with cProfile.Profile() as profile:
        compiled(8)
    calls = pstats.Stats(profile).get_stats_profile().func_profiles
    assert (calls["steps"].ncalls, calls["halve"].ncalls) == ("1", "3")


def test_pdb_steps_through_it(compiled):
    def session(function):
        typed, shown = io.StringIO("next\nnext\nstep\nargs\ncontinue\n"), io.StringIO()
        pdb.Pdb(stdin=typed, stdout=shown, nosigint=True, readrc=False).runcall(function, 8)
        return shown.getvalue()

    assert "x = 8" in session(steps)
    assert session(compiled) == session(steps)


def test_coverage_records_its_lines(compiled):
    def lines(function):
        measure = coverage.Coverage(data_file=None, config_file=False, include=[__file__])
        with measure.collect():
            function(8)
        return set(measure.get_data().lines(__file__))

    assert halve.__code__.co_firstlineno + 1 in lines(steps)
    assert lines(compiled) == lines(steps)
