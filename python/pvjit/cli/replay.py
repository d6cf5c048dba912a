"""`pvjit replay`."""

import argparse
import collections
import fnmatch
import functools
import importlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pvjit.cli import options as shared
from pvjit.cli import output
from pvjit.cli.jobs import add_scheduler, run_anywhere
from pvjit.cli.status import CouldNotRunError, Status
from pvjit.evidence import reports
from pvjit.evidence.database import coverage, outside, records, tiers
from pvjit.evidence.database.families import generated_families
from pvjit.evidence.database.family import HAS_NUMPY
from pvjit.evidence.database.replay_calls import replay_calls
from pvjit.evidence.database.replay_family import replay_family
from pvjit.evidence.database.tally import VERDICTS, Tally
from pvjit.evidence.workers import Lost

Jobs = list[tuple[str, Callable[[], Tally | CouldNotRunError]]]
FAILURES = {
    "mismatch": output.MISMATCH,
    "changed": "CPython itself no longer gives the recorded result",
    "crashed": "The replay crashed",
    "timeout": "The replay did not finish",
}


def shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N")
    return int(index), int(count)


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "replay",
        help="run recorded calls, or pvjit's own reference database, compiled",
        description="Runs the calls that `pvjit record` saved, compiled and in CPython, and "
        "compares both with the record. That imports the program and calls its functions. With no "
        "FILE, replays pvjit's own database of results from CPython and NumPy.",
    )
    add = parser.add_argument
    add("files", type=Path, nargs="*", metavar="FILE", help="written by `pvjit record`")
    add("--tier", choices=("sentinel", "full"), help="of pvjit's own database (sentinel)")
    add("--changed-since", metavar="REV", help="add the families that a diff from REV touches")
    add("--shard", type=shard, default=(1, 1), metavar="I/N", help="only part I of N, from 1")
    add("--only", action="append", metavar="GLOB", help="only these families or functions")
    add("--fail-on-fallback", action="store_true", help="exit 2 if a record ran no native code")
    add("--coverage", type=Path, metavar="PATH", help="write the coverage page and replay nothing")
    add_scheduler(parser)
    shared.add_fault(parser)
    shared.add_workers(parser, 120, "each family or function")
    shared.add_report(parser, "replay")
    parser.set_defaults(run=run)


def recorded_jobs(options: argparse.Namespace) -> Jobs:
    if options.tier or options.changed_since is not None:
        raise CouldNotRunError("--tier and --changed-since are for pvjit's own database, not FILE")
    batches = collections.defaultdict(list)
    for path in dict.fromkeys(options.files):
        if path.resolve() == options.out.resolve():
            raise CouldNotRunError(f"--out would overwrite the records in {path}")
        for call in records.read_calls(path):
            batches[path, call.file, call.function].append(call)
    return [
        (name, functools.partial(replay_calls, path, calls, options.inject_fault))
        for (path, _, name), calls in batches.items()
    ]


def database_jobs(options: argparse.Namespace, notes: list[str]) -> Jobs:
    sets = outside.outside_sets()
    if options.tier == "full":
        notes += [f"{name} is not installed" for name, found in sets.items() if not found]
    if HAS_NUMPY:
        # Import NumPy before forking, so that each worker need not.
        importlib.import_module("numpy")
    else:
        notes.append("NumPy is not installed, so its records were left out")
    published = [family for found in sets.values() for family in found]
    return [
        (family.name, functools.partial(replay_family, family, options.inject_fault))
        for family in tiers.select(options.tier, published, options.changed_since)
    ]


def to_row(name: str, result: Tally | Lost | CouldNotRunError) -> dict[str, Any]:
    if isinstance(result, CouldNotRunError):
        raise result
    if isinstance(result, Tally):
        return result.row()
    example = {"verdict": result.kind, "record": "", "detail": result.detail}
    return Tally(name).row() | {"status": result.kind, "examples": [example]}


def first_example(row: dict[str, Any]) -> str:
    firsts = row["examples"][:1]
    return ": ".join(filter(None, (each[key] for each in firsts for key in ("record", "detail"))))


def to_text(report: dict[str, Any]) -> str:
    rows, totals = report["rows"], report["totals"]
    # Hundreds of families that passed would bury the one that did not.
    shown = [row for row in rows if report["files"] or row["status"] != "passed"]
    cells = [
        (row["name"], row["status"], f"{row['passed']}/{row['records']}", first_example(row))
        for row in shown
    ]
    lines = [output.table([("Name", "Status", "Passed", "Detail"), *cells])] if cells else []
    counts = [f"{totals[each]} {each}" for each in reversed(VERDICTS) if totals[each]]
    unit = "functions" if report["files"] else "families"
    summary = f"{totals['records']} records of {len(rows)} {unit} in {report['seconds']:.1f} s"
    return "\n".join([*lines, *report["notes"], f"{summary}: {', '.join(counts) or 'none passed'}"])


def conclude(options: argparse.Namespace, report: dict[str, Any]) -> Status:
    rows = report["rows"]
    if failed := [row for row in rows if row["status"] in FAILURES]:
        for row in failed:
            text = f"{FAILURES[row['status']]} in {row['name']}: {first_example(row)}"
            print(text, file=sys.stderr)
        return Status.MISMATCH
    if options.fail_on_fallback and any(row["status"] == "not_native" for row in rows):
        return Status.FALLBACK
    if not report["totals"]["passed"] + report["totals"]["drift"]:
        raise CouldNotRunError("no record was confirmed in native code")
    return Status.OK


def run(options: argparse.Namespace) -> Status:
    if options.coverage:
        if not HAS_NUMPY:
            raise CouldNotRunError("the coverage page needs NumPy")
        reports.write_file(options.coverage, coverage.page(generated_families()))
        return Status.OK
    started = time.monotonic()
    notes: list[str] = []
    if options.files:
        jobs = recorded_jobs(options)
    else:
        options.tier = options.tier or "sentinel"
        jobs = database_jobs(options, notes)
    if options.only:
        # A name such as `a[i]` is not a glob that matches itself.
        jobs = [
            (name, job)
            for name, job in jobs
            if name in options.only or any(fnmatch.fnmatchcase(name, g) for g in options.only)
        ]
    index, count = options.shard
    if not (jobs := jobs[index - 1 :: count]):
        raise CouldNotRunError("no records were selected")
    results = run_anywhere([job for _, job in jobs], options, "replay")
    rows = [to_row(name, result) for (name, _), result in zip(jobs, results, strict=True)]
    report = {
        "files": [str(path) for path in options.files],
        "tier": options.tier,
        "shard": f"{index}/{count}",
        "inject_fault": options.inject_fault,
        "versions": records.current_versions(),
        "seconds": time.monotonic() - started,
        "notes": notes,
        "totals": {key: sum(row[key] for row in rows) for key in ("records", *VERDICTS)},
        "rows": rows,
    }
    output.publish(options, report, to_text(report))
    return conclude(options, report)
