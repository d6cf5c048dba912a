"""`pvjit fuzz`."""

import argparse
import dataclasses
import functools
import importlib.util
import os
import random
from typing import Any

from pvjit.cli import options as shared
from pvjit.cli import output
from pvjit.cli.status import CouldNotRunError, Status
from pvjit.evidence.fuzz import reduce, tuning
from pvjit.evidence.fuzz.differential import Outcome, Settings, try_program
from pvjit.evidence.fuzz.kinds import GENERATORS, kind_of
from pvjit.evidence.workers import Lost, run_jobs


def kind_list(text: str) -> list[str]:
    kinds = text.split(",")
    for kind in kinds:
        if kind not in GENERATORS:
            raise argparse.ArgumentTypeError(f"{kind!r} is not one of {', '.join(GENERATORS)}")
    return kinds


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "fuzz",
        help="test the compiler on generated programs",
        description="Runs generated programs in CPython and compiled, with and without forced "
        "exits. A failure is shrunk, and traced to the functions and passes that it needs.",
    )
    add = parser.add_argument
    add("--seed", type=int, default=0, help="of the first program; the rest count up (0)")
    add("--programs", type=shared.positive, default=200, metavar="N", help="default: %(default)s")
    add(
        "--kind",
        type=kind_list,
        action="extend",
        metavar=f"{{{','.join(GENERATORS)}}}",
        help="repeat it, or list several with commas; seeds take them in turn (all)",
    )
    add("--threads", type=shared.positive, default=1, metavar="N", help="for each program (1)")
    add("--shrink", type=int, default=3, metavar="N", help="shrink the first N failures (3)")
    add(
        "--shrink-time",
        type=shared.non_negative_real,
        default=60,
        metavar="SECONDS",
        help="each (60)",
    )
    shared.add_workers(parser, 120, f"each batch of {tuning.BATCH} programs")
    shared.add_report(parser, "fuzz")
    shared.add_fault(parser)
    parser.set_defaults(run=run)


def settings_for(seed: int, options: argparse.Namespace) -> list[Settings]:
    kind = kind_of(seed, options.kind)
    is_general = kind == "general"
    # Not the seed modulo something, which could correlate with the kind of program.
    rng = random.Random(f"settings {seed}")
    eager_share = (
        tuning.EAGER_SHARE_ON_OBJECTS if kind in ("objects", "frames") else tuning.EAGER_SHARE
    )
    plain = Settings(
        fault=options.inject_fault,
        threads=options.threads,
        eager=not is_general and rng.random() < eager_share,
        # Otherwise the vectoriser would claim most of these nests before they could be reordered.
        skipped_passes=("py-vectorise-loops",)
        if kind in ("grids", "cubes") and rng.random() < 0.7
        else (),
    )
    baseline = Settings(threads=options.threads, baseline=True)
    if not is_general and rng.random() >= tuning.FORCED_SHARE:
        return [plain, baseline]
    forced = dataclasses.replace(
        plain,
        exit_period=tuning.EXIT_PERIODS[seed % len(tuning.EXIT_PERIODS)],
        # Forced exits compile many versions, so most of those runs leave out LLVM's optimiser.
        skipped_passes=("llvm",) if seed % 11 else (),
    )
    return [plain, forced, baseline]


def source_for(seed: int, options: argparse.Namespace) -> str:
    return GENERATORS[kind_of(seed, options.kind)](seed)


def try_seeds(seeds: range, options: argparse.Namespace) -> list[Outcome]:
    outcomes = []
    for seed in seeds:
        source = source_for(seed, options)
        plain, *others = (try_program(source, each) for each in settings_for(seed, options))
        for each in others:
            plain.difference = plain.difference or each.difference
        outcomes.append(plain)
    return outcomes


def try_batches(batches: list[range], options: argparse.Namespace) -> dict[int, Outcome]:
    jobs = [functools.partial(try_seeds, batch, options) for batch in batches]
    results = run_jobs(jobs, timeout=options.timeout, workers=options.workers, label="fuzz")
    outcomes: dict[int, Outcome] = {}
    for batch, result in zip(batches, results, strict=True):
        if not isinstance(result, Lost):
            outcomes |= zip(batch, result, strict=True)
            continue
        if len(batch) > 1:
            outcomes |= try_batches([range(seed, seed + 1) for seed in batch], options)
        # It is a failure even if no program fails alone.
        if not any(seed in outcomes and outcomes[seed].difference for seed in batch):
            outcomes[batch[0]] = Outcome(
                f"{result.kind} in a batch of {len(batch)}: {result.detail}"
            )
    return outcomes


def investigate(seed: int, options: argparse.Namespace) -> dict[str, Any]:
    source = source_for(seed, options)
    for settings in settings_for(seed, options):
        if reduce.difference(source, settings):
            source = reduce.shrink(source, settings, options.shrink_time)
            return {
                "difference": reduce.difference(source, settings),
                "exit_period": settings.exit_period,
                "eager": settings.eager,
                "baseline": settings.baseline,
                "source": source,
                "needs": reduce.bisect(source, settings),
            }
    return {}


def describe(failure: dict[str, Any]) -> str:
    heading = f"seed {failure['seed']} ({failure['kind']}): {failure['difference']}\n"
    if "source" not in failure:
        return heading
    needs = ", ".join(failure["needs"]["functions"] + failure["needs"]["passes"]) or "only subject"
    settings = f"exit period {failure['exit_period']}{', eager' if failure['eager'] else ''}"
    settings = "in the baseline" if failure["baseline"] else settings
    return f"{heading}{settings}; needs {needs}\n{failure['source']}\n"


def run(options: argparse.Namespace) -> Status:
    if not importlib.util.find_spec("numpy"):
        raise CouldNotRunError("the generated programs need NumPy")
    # Import NumPy before forking, so that each worker need not.
    importlib.import_module("numpy")
    os.environ.pop("PVJIT_DISABLE", None)
    options.kind = [kind for kind in GENERATORS if kind in (options.kind or GENERATORS)]
    seeds = range(options.seed, options.seed + options.programs)
    outcomes = try_batches(
        [seeds[at : at + tuning.BATCH] for at in range(0, len(seeds), tuning.BATCH)], options
    )
    failures: list[dict[str, Any]] = [
        {"seed": seed, "kind": kind_of(seed, options.kind), "difference": outcome.difference}
        for seed, outcome in sorted(outcomes.items())
        if outcome.difference
    ]
    for failure in failures[: options.shrink]:
        failure |= investigate(failure["seed"], options)
    native = sum(outcome.native for outcome in outcomes.values())
    completed = sum(outcome.completed for outcome in outcomes.values())
    report = {
        "seed": options.seed,
        "programs": len(seeds),
        "kinds": options.kind,
        "threads": options.threads,
        "native": native,
        "completed": completed,
        "failures": failures,
    }
    summary = (
        f"{len(seeds)} programs: {native / len(seeds):.1%} ran natively, "
        f"{completed / len(seeds):.1%} had a call with no exit, {len(failures)} failed"
    )
    output.publish(options, report, "".join(map(describe, failures)) + summary)
    return Status.MISMATCH if failures else Status.OK
