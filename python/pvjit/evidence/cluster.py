"""Runs jobs on a Dask cluster, each in a process of its own as on one machine."""

import contextlib
import importlib
import os
import pickle
import random
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle  # type: ignore[import-untyped]

import pvjit
from pvjit.evidence.errors import CouldNotRunError
from pvjit.evidence.workers import Lost, run_job

T = TypeVar("T")
# Runs that are compared must order their sets alike, as forks of one process do.
HASH_SEED = os.environ.get("PYTHONHASHSEED", "random").replace("random", "0") or "0"
BUILD = f"pvjit {pvjit.__version__} on Python {sys.version_info[0]}.{sys.version_info[1]}"


def in_new_process(order: bytes, build: str, hash_seed: str, folder: Path) -> Any:
    """A Dask worker is a daemon with threads, so it may not fork the job itself."""
    if build != BUILD:
        return Lost("crashed", f"the worker has {BUILD}, not {build}")
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
    environment.pop("PVJIT_DISABLE", None)
    done = subprocess.run(
        [sys.executable, "-m", __name__],
        input=order,
        capture_output=True,
        env=environment,
        cwd=folder if folder.is_dir() else None,
    )
    if done.returncode != 0:
        return Lost("crashed", done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return pickle.loads(done.stdout)


def run_on_cluster(
    address: str, jobs: Sequence[Callable[[], T]], *, timeout: float
) -> list[T | Lost]:
    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise CouldNotRunError("--scheduler needs Dask: pip install 'pvjit[dask]'") from None
    try:
        # A client that is given a malformed address cannot be closed.
        client = distributed.Client(distributed.comm.resolve_address(address), set_as_default=False)
    except (OSError, ValueError) as error:
        raise CouldNotRunError(f"cannot reach the scheduler at {address}: {error}") from None
    with contextlib.closing(client):
        orders = [cloudpickle.dumps((job, timeout, random.getstate())) for job in jobs]
        futures = client.map(
            in_new_process, orders, build=BUILD, hash_seed=HASH_SEED, folder=Path.cwd(), pure=False
        )
        return [
            Lost("crashed", repr(loss)) if (loss := future.exception()) else future.result()
            for future in futures
        ]


def serve() -> None:
    job, timeout, random_state = pickle.load(sys.stdin.buffer)
    random.setstate(random_state)
    pickle.dump(run_job(job, timeout=timeout), sys.stdout.buffer)


if __name__ == "__main__":
    serve()
