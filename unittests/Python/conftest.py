import ast
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

os.environ["PVJIT_VERIFY_PASSES"] = "1"
pytest.register_assert_rewrite("scenarios", "speculation", "support")


def pytest_configure(config):
    # For what is compiled outside a test: on import, or by a fixture of wider scope.
    folder = tempfile.TemporaryDirectory(prefix="pvjit-cache-")
    config.add_cleanup(folder.cleanup)
    os.environ["PVJIT_CACHE_DIR"] = folder.name


@pytest.fixture(autouse=True)
def cache_folder(monkeypatch):
    """Where this test's entries go. It does not exist yet."""
    with tempfile.TemporaryDirectory(prefix="pvjit-cache-") as root:
        monkeypatch.setenv("PVJIT_CACHE_DIR", root)
        yield Path(root) / "code"


@pytest.fixture
def apart():
    """Calls a test module's function in a new process, so that a hang fails only one test."""
    # Not at the top, since pytest has to be told to rewrite its assertions first.
    from support import import_statement

    def call(function, *args):
        module = function.__module__
        source = (
            # A busy machine cannot use up CPU time, so this limit can be much the shorter.
            "import resource; resource.setrlimit(resource.RLIMIT_CPU, (10, 10))\n"
            f"{import_statement(module)}\n"
            f"print(repr({module}.{function.__name__}(*{args!r})))"
        )
        done = subprocess.run(
            [sys.executable, "-c", source],
            capture_output=True,
            text=True,
            # Its idle threads would spin, and be taken for pvjit's.
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            timeout=300,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return ast.literal_eval(done.stdout)

    return call


@pytest.fixture
def cli(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "pvjit", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=600)
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def write(tmp_path):
    def make(source, name="subject.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source if isinstance(source, bytes) else source.encode())
        return path

    return make
