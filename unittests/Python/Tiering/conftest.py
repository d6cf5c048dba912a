import json
import re
import subprocess
import sys
import textwrap

import pytest
from running import SPIN, N, Report


@pytest.fixture
def launch(tmp_path):
    def run(*command, **settings):
        done = subprocess.run(
            [sys.executable, *command], capture_output=True, cwd=tmp_path, timeout=300, **settings
        )
        errors = re.sub(r".*ASan doesn't fully support makecontext.*\n", "", done.stderr.decode())
        return done.returncode, done.stdout.decode(), errors

    return run


@pytest.fixture
def same(launch, tmp_path):
    """Checks the status and both streams against Python's, and gives the report."""

    def compare(*command, options=(), status=0, **settings):
        path = tmp_path / "reports/report.json"
        expected = launch(*options, *command, **settings)
        assert expected[0] == status, expected
        ours = ["-m", "pvjit", "run", "--report", path]
        assert launch(*options, *ours, *command, **settings) == expected
        return Report(json.loads(path.read_text(), parse_constant=pytest.fail))

    return compare


@pytest.fixture
def script(same, write):
    def compare(source, *arguments, **settings):
        write(SPIN + textwrap.dedent(source).replace("{N}", str(N)))
        return same("subject.py", *arguments, **settings)

    return compare
