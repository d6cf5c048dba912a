"""The installed CMake package, as a C++ host meets it."""

import subprocess
from pathlib import Path

from support import ROOT, needs_libpython


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@needs_libpython
def test_example_host_builds_against_the_installed_package_and_runs(cli, tmp_path):
    package = cli("--cmake-dir").stdout.strip()
    output_of(
        "cmake",
        "-S",
        ROOT / "examples/embedding",
        "-B",
        tmp_path,
        "-GNinja",
        f"-Dpvjit_DIR={package}",
    )
    output_of("cmake", "--build", tmp_path)
    printed = output_of(tmp_path / "host", ROOT / "examples/embedding/option.py")
    assert "Public claim allowed: True" in printed and "take turns" not in printed
    # The closed form gives 4.41, and the standard error is 0.03.
    assert abs(float(printed.rpartition("Price: ")[2]) - 4.41) < 0.15


def test_library_exports_nothing_of_llvm(cli):
    library = Path(cli("--cmake-dir").stdout.strip()).parents[1] / "libpvjit.so"
    symbols = output_of("nm", "-DC", "--defined-only", library).splitlines()
    assert symbols
    assert "libLLVM" not in output_of("readelf", "--dynamic", library)
    assert [s for s in symbols if " pvjit" not in s or "llvm::" in s or "mlir::" in s] == []
