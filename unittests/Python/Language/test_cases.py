"""Runs each function of cases/ with a jit that does nothing, and then with pvjit."""

from pathlib import Path

import pvjit
import pytest
from pvjit._loading import load_file
from support import ROOT, assert_native, outcome

MODULES = [load_file(path) for path in sorted(Path(__file__).parent.glob("cases/*.py"))]
CASES = {name: case for m in MODULES for name, case in vars(m).items() if name.startswith("case_")}

# An exit every few iterations would take minutes over this one's loop.
TOO_LONG_TO_FORCE = {"case_signal_handler_interrupts_a_long_loop"}


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    expected = outcome(lambda: CASES[name](lambda function: function))
    for period in (0,) if name in TOO_LONG_TO_FORCE else (0, 3):
        wrapped = []

        def jit(function):
            wrapped.append(pvjit.jit(function, max_specializations=32, _exit_period=period))
            return wrapped[-1]

        assert outcome(lambda: CASES[name](jit)) == expected
        reasons = [str(each.report()["compile_fallback_reason"]) for each in wrapped]
        assert not any("internal" in reason for reason in reasons)
        assert any(each.stats()["native_calls"] for each in wrapped)


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("benchmarks/workloads/*/*.py")), ids=lambda p: p.stem
)
def test_workload_is_exact_and_native(path):
    module = load_file(path)
    jitted = pvjit.jit(module.run)
    assert outcome(jitted, *module.inputs()) == outcome(module.run, *module.inputs())
    assert_native(jitted)
    if path.parent.name == "objects":
        # It has been compiled again for what its sites met, unless C resumes all its generators.
        assert (jitted.stats()["compilations"] > 1) == (path.stem != "sensor_pipeline")
        assert "internal" not in jitted.explain()
        return
    assert jitted.stats()["completed_calls"] == 1
    # Its fancy indexing is NumPy's.
    assert ("stayed slow:" in jitted.explain()) == (path.stem == "softmax")
