"""Runs clang-tidy on every file of some build trees, and remembers which files were clean."""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERDICTS = ROOT / ".cache/clang-tidy"
PROGRAM = "clang-tidy-22"


def own_inputs(tree: Path, command: str) -> list[Path]:
    """The project's files that the compiler read, as Ninja recorded them."""
    output = command.split(" -o ")[-1].split()[0]
    listed = subprocess.check_output(["ninja", "-C", tree, "-t", "deps", output], text=True)
    paths = {(tree / line.strip()).resolve() for line in listed.splitlines() if line[:1] == " "}
    return sorted(p for p in paths if p.is_relative_to(ROOT) and p.suffix != ".pch")


def is_clean(tree: Path, entry: dict[str, str]) -> bool:
    digest = hashlib.sha256(entry["command"].encode())
    for path in [ROOT / ".clang-tidy", Path(entry["file"]), *own_inputs(tree, entry["command"])]:
        digest.update(path.read_bytes())
    verdict = VERDICTS / digest.hexdigest()
    if verdict.exists():
        return True
    command = [PROGRAM, "--quiet", "-p", str(tree), entry["file"]]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout, done.stderr, flush=True)
    else:
        verdict.touch()
    return done.returncode == 0


def main() -> int:
    VERDICTS.mkdir(parents=True, exist_ok=True)
    # The fuzzers compile some files a second time.
    jobs = {
        entry["file"]: (tree, entry)
        for tree in map(Path, sys.argv[1:])
        for entry in reversed(json.loads((tree / "compile_commands.json").read_text()))
        if "cmake_pch" not in entry["file"]
    }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda job: is_clean(*job), jobs.values()))
    print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} files are clean")
    return int(not verdicts or not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
