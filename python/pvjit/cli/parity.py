"""`pvjit parity`."""

import argparse
import collections
import dataclasses
import functools
import os
from pathlib import Path
from typing import Any

from pvjit.cli import options as shared
from pvjit.cli import output
from pvjit.cli.jobs import add_scheduler, run_anywhere
from pvjit.cli.status import CouldNotRunError, Status
from pvjit.evidence.parity.buckets import FAILING, PASSING, Rules, judge
from pvjit.evidence.parity.runs import Run, Subject, run_side
from pvjit.evidence.workers import Lost


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "parity",
        help="run a corpus interpreted and compiled, and compare",
        description="Runs each file's main() once in CPython and once compiled, and compares the "
        "result, the exception and the output. Exact unless an option loosens it.",
    )
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="files, or folders to search")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--function", default="main", metavar="NAME", help="default: %(default)s")
    what.add_argument("--doctests", action="store_true", help="run each file's doctests instead")
    add("--size", type=shared.positive, metavar="N", help="passed to a function that takes one")
    add("--limit", type=shared.positive, metavar="N", help="only the first N files")
    add("--rtol", type=shared.non_negative_real, default=0.0, help="relative tolerance of floats")
    add("--atol", type=shared.non_negative_real, default=0.0, help="absolute tolerance of floats")
    add("--none-is-nan", action="store_true", help="take None and NaN as the same gap")
    add("--ignore-keys", action="append", default=[], metavar="GLOB", help="of a dict result")
    add("--strict-errors", action="store_true", help="fail where both sides raise alike")
    add("--strict-keys", action="store_true", help="fail on a key that is on one side only")
    shared.add_workers(parser, 60, "each run")
    shared.add_report(parser, "parity")
    add_scheduler(parser)
    shared.add_fault(parser)
    parser.set_defaults(run=run)


def find_files(paths: list[Path]) -> list[Path]:
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise CouldNotRunError(f"cannot read {path}: No such file or directory")
        found = sorted(path.rglob("*.py")) if path.is_dir() else [path]
        files += [f for f in found if not any(p[0] == "." for p in f.relative_to(path).parts)]
    return list(dict.fromkeys(files))


def run_all(
    subjects: list[Subject], compiled: bool, options: argparse.Namespace
) -> dict[Subject, Run | Lost]:
    jobs = [functools.partial(run_side, subject, compiled) for subject in subjects]
    label = "compiled" if compiled else "interpreted"
    results = run_anywhere(jobs, options, label)
    return dict(zip(subjects, results, strict=True))


def summarise(rows: list[dict[str, Any]], skipped: list[str]) -> str:
    lines = [
        [row["bucket"] + (" (partial)" if row["partial"] else ""), row["file"], row["detail"] or ""]
        for row in rows
    ]
    passed = sum(row["passed"] for row in rows)
    ending = f", {len(skipped)} skipped" if skipped else ""
    return f"{output.table(lines)}\n{passed} passed, {len(rows) - passed} failed{ending}"


def run(options: argparse.Namespace) -> Status:
    # A fallback would agree with CPython whatever the compiler did.
    os.environ.pop("PVJIT_DISABLE", None)
    subjects = [
        Subject(path, options.function, options.doctests, options.size, options.inject_fault)
        for path in find_files(options.paths)[: options.limit]
    ]
    interpreted = run_all(subjects, False, options)
    started = {s: each for s, each in interpreted.items() if isinstance(each, Run)}
    skipped = [subject for subject, each in started.items() if each.is_absent]
    if len(skipped) == len(subjects):
        wanted = "doctests" if options.doctests else f"a {options.function}()"
        raise CouldNotRunError(f"nothing to run: found no Python file with {wanted}")
    compiled = run_all([s for s, each in started.items() if not each.obstacle], True, options)

    rules = Rules(
        options.rtol,
        options.atol,
        options.none_is_nan,
        tuple(options.ignore_keys),
        options.strict_errors,
        options.strict_keys,
    )
    rows = [
        {"file": str(s.path), **dataclasses.asdict(judge(interpreted[s], compiled.get(s), rules))}
        for s in subjects
        if s not in skipped
    ]
    counts = collections.Counter(row["bucket"] for row in rows)
    passed = all(row["passed"] for row in rows)
    report = {
        "passed": passed,
        "rules": dataclasses.asdict(rules),
        "counts": {bucket: counts[bucket] for bucket in PASSING + FAILING},
        "subjects": rows,
        "skipped": [str(subject.path) for subject in skipped],
    }
    output.publish(options, report, summarise(rows, [str(s.path) for s in skipped]))
    return Status.OK if passed else Status.MISMATCH
