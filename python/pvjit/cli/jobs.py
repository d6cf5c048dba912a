"""Runs a command's jobs here, or on the cluster that `--scheduler` names."""

import argparse
from collections.abc import Callable, Sequence
from typing import TypeVar

from pvjit.evidence.cluster import run_on_cluster
from pvjit.evidence.workers import Lost, run_jobs

T = TypeVar("T")


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run on this Dask cluster, whose workers have the same pvjit and see the same files",
    )


def run_anywhere(
    jobs: Sequence[Callable[[], T]], options: argparse.Namespace, label: str
) -> list[T | Lost]:
    if options.scheduler:
        return run_on_cluster(options.scheduler, jobs, timeout=options.timeout)
    return run_jobs(jobs, timeout=options.timeout, workers=options.workers, label=label)
