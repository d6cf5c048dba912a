"""Installs a wheel in a clean environment outside the checkout, and uses it as a newcomer would."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

MOST_BYTES = 40_000_000
EXAMPLE = Path(__file__).parents[1] / "examples/heat.py"
# The oldest that has wheels for this Python.
OLDEST_NUMPY = {11: "2.0", 12: "2.0", 13: "2.1", 14: "2.3", 15: "2.5"}[sys.version_info.minor]
WITHOUT_NUMPY = """
import importlib.util, pvjit
assert importlib.util.find_spec("numpy") is None
f = pvjit.jit(lambda n: sum(i * i for i in range(n)))
assert f(1000) == 332833500 and f.stats()["native_calls"] == 1
with open("/proc/self/maps") as maps:
    assert not [line for line in maps if "libLLVM" in line or "libMLIR" in line]
"""


def require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"The wheel {problem}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    wheel: Path = parser.parse_args().wheel.resolve()
    size = wheel.stat().st_size
    require(size < MOST_BYTES, f"has {size:,} bytes, and the limit is {MOST_BYTES:,}")
    with zipfile.ZipFile(wheel) as archive:
        require({"pvjit/py.typed", "pvjit/_native.pyi"} <= {*archive.namelist()}, "lacks its types")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv.create(folder / "env", with_pip=True)

        def run(program: str, *arguments: str | Path) -> bytes:
            command = [folder / "env/bin" / program, *arguments]
            return subprocess.check_output(command, cwd=folder)

        run("pip", "install", "--quiet", "--no-compile", wheel)
        run("python", "-I", "-c", WITHOUT_NUMPY)
        run("pip", "install", "--quiet", "--no-compile", f"numpy=={OLDEST_NUMPY}.*")
        report = json.loads(run("pvjit", "bench", shutil.copy(EXAMPLE, folder), "--json"))
        is_claimed = report["functions"][0]["public_claim_allowed"]
        require(is_claimed, f"gives no claim for {EXAMPLE.name}: {report}")
    print(f"{wheel.name} works, and is {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
