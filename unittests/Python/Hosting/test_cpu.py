"""PVJIT_CPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FLAGS = Path("/proc/cpuinfo").read_text().split()
KERNEL = """
import numpy as np
def scale(values):
    for i in range(len(values)):
        values[i] *= 3.0
"""


def pvjit(cpu, *arguments):
    command = [sys.executable, "-m", "pvjit", *map(str, arguments)]
    environment = os.environ | {"PVJIT_CPU": cpu}
    return subprocess.run(command, capture_output=True, text=True, env=environment)


@pytest.mark.parametrize(
    ("cpu", "flag", "widest"), [("haswell", "avx2", "y"), ("x86-64", "sse2", "x")]
)
def test_code_is_generated_for_the_cpu_that_is_named(cpu, flag, widest, write):
    if flag not in FLAGS:
        pytest.skip(f"this CPU lacks {flag}")
    assert cpu in pvjit(cpu, "--version").stdout
    arguments = "--function=scale", "--args=np.ones(99)", "--emit=asm"
    done = pvjit(cpu, "compile", write(KERNEL), *arguments)
    assert "passed" in done.stdout
    assert max(letter for letter in "xyz" if f"%{letter}mm" in done.stdout) == widest


def test_the_cache_keeps_cpus_apart(write, tmp_path):
    script = write(
        "import pvjit\nf = pvjit.jit(lambda n: n + 1)\nf(1)\nprint(f.stats()['cache_hits'])"
    )

    def hits(cpu):
        settings = {"PVJIT_CPU": cpu, "PVJIT_CACHE_DIR": str(tmp_path / "cache")}
        return int(subprocess.check_output([sys.executable, script], env=os.environ | settings))

    assert [hits(cpu) for cpu in ("", "x86-64", "x86-64", "")] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("cpu", "cause"),
    [("pentium9", "is not LLVM's name"), ("bdver2", "features that this CPU lacks")],
)
def test_a_cpu_that_cannot_be_imitated_is_refused(cpu, cause):
    if cpu == "bdver2" and "xop" in FLAGS:
        pytest.skip("this CPU is one")
    done = pvjit(cpu, "--version")
    assert done.returncode == 3 and cause in done.stderr
    command = [sys.executable, "-c", "import pvjit; pvjit.jit(lambda: 0)"]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PVJIT_CPU": cpu}
    )
    assert f"ValueError: PVJIT_CPU={cpu}" in done.stderr
