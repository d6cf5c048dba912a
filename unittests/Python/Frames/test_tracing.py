"""Profilers, debuggers and coverage see a function that has already been compiled."""

import cProfile
import functools
import io
import pdb
import pstats
import sys
import tracemalloc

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


def test_tracemalloc_sees_the_line_that_allocates():
    def build(n):
        return [bytes(1000 + i) for i in range(n)]

    def top_line(function):
        tracemalloc.start()
        try:
            kept = function(100)
            return tracemalloc.take_snapshot().statistics("lineno")[0].traceback[0].lineno
        finally:
            tracemalloc.stop()

    jitted = pvjit.jit(build)
    jitted(1)
    assert top_line(jitted) == top_line(build)
    jitted(1)
    assert jitted.stats()["native_calls"] == 2


@pytest.mark.skipif(sys.version_info < (3, 12), reason="it has no sys.monitoring")
@pytest.mark.parametrize("watched", [steps, halve, None], ids=["own", "callee", "global"])
def test_events_outlast_their_tools_id(watched):
    def starts(function):
        tool, start, seen = 3, sys.monitoring.events.PY_START, []
        select = functools.partial(sys.monitoring.set_events, tool)
        if watched:
            select = functools.partial(sys.monitoring.set_local_events, tool, watched.__code__)
        sys.monitoring.use_tool_id(tool, "test")
        sys.monitoring.register_callback(tool, start, lambda code, _: seen.append(code.co_name))
        select(start)
        sys.monitoring.free_tool_id(tool)
        function(8)
        sys.monitoring.use_tool_id(tool, "test")
        select(0)
        sys.monitoring.free_tool_id(tool)
        return seen

    jitted = pvjit.jit(steps)
    jitted(8)
    assert starts(jitted) == starts(steps)
    assert jitted.stats()["native_calls"] > 0
