"""The package without its extension module, as an unknown or free-threaded Python gets it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pvjit
import pytest
from support import run_python


@pytest.fixture
def bare(tmp_path):
    shutil.copytree(
        Path(pvjit.__file__).parent, tmp_path / "pvjit", ignore=shutil.ignore_patterns("*.so")
    )
    return {"env": {**os.environ, "PYTHONPATH": str(tmp_path)}, "cwd": tmp_path}


def test_functions_run_with_one_warning(bare):
    source = """
        import pickle, warnings, pvjit
        with warnings.catch_warnings(record=True, action="always") as seen:
            class Box:
                @pvjit.jit
                def twice(self, x):
                    "Doubles."
                    return 2 * x
            square = pvjit.jit(threads=2)(lambda x: x * x)
            strict = pvjit.jit(lambda: 1, mode="compile")
        twice = pickle.loads(pickle.dumps(Box.twice))
        print(twice(Box(), x=4), Box.twice.__doc__, square(3))
        print([("no compiler" in str(each.message), each.lineno) for each in seen])
        try:
            strict()
        except pvjit.CompileError as error:
            print("no compiler" in str(error))
        """
    assert run_python(source, **bare) == "8 Doubles. 9\n[(True, 5)]\nTrue\n"


def test_the_record_is_that_of_any_other_fallback(bare):
    source = """
        import json, pvjit
        f = pvjit.jit(lambda: 1, mode="interpret")
        f()
        print(json.dumps([f.report() | {"reason": 0, "compile_fallback_reason": 0}, f.stats()]))
        """
    assert json.loads(run_python(source, **bare)) == json.loads(run_python(source))


@pytest.mark.parametrize(("command", "status", "output"), [("run", 0, "ran\n"), ("bench", 3, "")])
def test_a_command_names_the_cause(bare, write, command, status, output):
    arguments = [sys.executable, "-m", "pvjit", command, write("print('ran')")]
    done = subprocess.run(arguments, capture_output=True, text=True, **bare)
    assert (done.returncode, done.stdout) == (status, output)
    assert done.stderr.startswith("pvjit: pvjit has no compiler for this CPython")


def test_bad_options_are_refused_in_the_same_words(bare):
    source = """
        import pvjit
        for options in {"mode": "x"}, {"verify": "x"}, {"threads": 0}, {"max_specializations": 0}:
            try:
                pvjit.jit(lambda: 1, **options)
            except ValueError as error:
                print(error)
        """
    refusals = run_python(source)
    assert run_python(source, **bare) == refusals and len(refusals.splitlines()) == 4
