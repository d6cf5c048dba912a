"""`pvjit score`."""

import argparse
from pathlib import Path
from typing import Any

from pvjit.cli import options as shared
from pvjit.cli import output
from pvjit.cli.status import CouldNotRunError, Status
from pvjit.evidence.score import evidence, scorer
from pvjit.evidence.score.manifest import read_manifest

CORRECT = ("hit", "correct_rejection")


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "score",
        help="measure how many known bugs the scan finds",
        description="Runs `pvjit scan` on pairs of a bug and its fixed control, and reports "
        "recall, precision and specificity. This runs the code that the manifest names.",
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--bug-manifest", type=Path, metavar="FILE", help="the cases, in TOML")
    what.add_argument(
        "--verify-evidence",
        type=Path,
        metavar="FILE",
        help="check one evidence file's fixtures, and replay both its sides",
    )
    parser.add_argument("--benchmark-tier", metavar="TIER", help="only the cases of this tier")
    parser.add_argument(
        "--check",
        action="store_true",
        help="exit 1 unless the certification passes or, with none, every verdict is correct",
    )
    parser.add_argument(
        "--online-sources", action="store_true", help="also fetch and hash the pinned sources"
    )
    parser.add_argument(
        "--pin-evidence",
        action="store_true",
        help="write the evidence file of each pair that scores correctly",
    )
    shared.add_workers(parser, 600, "the scan of one case")
    shared.add_json(parser)
    parser.add_argument(
        "--output-json",
        "--out",
        dest="out",
        type=Path,
        default=Path(".cache/score.json"),
        metavar="PATH",
        help="where to write the JSON report (%(default)s)",
    )
    parser.set_defaults(run=run)


def evidence_text(report: dict[str, Any]) -> str:
    lines = [
        f"ok      {check['name']}"
        if check["passed"]
        else f"FAILED  {check['name']}: {check['problem']}"
        for check in report["checks"]
    ]
    if report["sources_not_fetched"]:
        lines.append(
            f"Sources not fetched without --online-sources: {report['sources_not_fetched']}"
        )
    return "\n".join(
        [*lines, "Evidence verified" if report["verified"] else "Evidence NOT verified"]
    )


def score_text(report: dict[str, Any]) -> str:
    cases = [("Case", "Verdict", "Evidence", "")]
    for row in report["cases"]:
        why = "" if row["verdict"] in CORRECT else row["reason"]
        cases.append((row["name"], row["verdict"], row["evidence"], why))
    rates = [("", "Cases", "Rate", f"Wilson lower bound ({100 * report['confidence_level']:g}%)")]
    for name, metric in report["metrics"].items():
        value, bound = (
            "-" if metric[key] is None else f"{metric[key]:.4f}" for key in ("value", "lower_bound")
        )
        rates.append((name, f"{metric['successes']} of {metric['trials']}", value, bound))
    certification = report["certification"]
    state = {None: "off", True: "passed (self-attested)", False: "FAILED (self-attested)"}
    lines = [
        ", ".join(f"{count} {verdict}" for verdict, count in report["counts"].items() if count),
        f"Certification: {state[certification['passed']]}",
        *(f"  {failure}" for failure in certification["failures"]),
    ]
    return "\n\n".join([output.table(cases), output.table(rates), "\n".join(lines)])


def run_verification(options: argparse.Namespace) -> Status:
    if options.benchmark_tier is not None or options.pin_evidence:
        raise CouldNotRunError("--benchmark-tier and --pin-evidence need --bug-manifest")
    read = evidence.read_evidence(options.verify_evidence)
    report = evidence.verify(read, online=options.online_sources, workers=options.workers)
    output.publish(options, report, evidence_text(report))
    return Status.OK if report["verified"] else Status.MISMATCH


def run(options: argparse.Namespace) -> Status:
    if options.verify_evidence:
        return run_verification(options)
    manifest, tier = read_manifest(options.bug_manifest), options.benchmark_tier
    cases = [case for case in manifest.cases if tier in (None, case.tier)]
    if not cases:
        of_tier = "" if tier is None else f" of tier {tier!r}"
        raise CouldNotRunError(f"{options.bug_manifest} has no cases{of_tier}")
    scored = scorer.score(
        manifest,
        cases,
        timeout=options.timeout,
        workers=options.workers,
        online=options.online_sources,
        pin=options.pin_evidence,
    )
    report = {"manifest": str(options.bug_manifest), "tier": tier, **scored}
    output.publish(options, report, score_text(report))
    if report["counts"]["blocked"] == len(cases):
        raise CouldNotRunError("every case is blocked")
    passed = report["certification"]["passed"]
    if passed is None:
        passed = all(row["verdict"] in CORRECT for row in report["cases"])
    is_failure = report["counts"]["error"] or (options.check and not passed)
    return Status.MISMATCH if is_failure else Status.OK
