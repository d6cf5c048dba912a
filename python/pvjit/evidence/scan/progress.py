"""How far the scan of one function has got, kept where it outlives a crash."""

import collections
import dataclasses
import pickle
from pathlib import Path
from typing import Any

from pvjit.evidence.scan.differential import Outcome, Side
from pvjit.evidence.scan.limits import SlowInputs


@dataclasses.dataclass(frozen=True)
class Budget:
    seed: int
    examples: int
    time_limit: float
    timeout: float


@dataclasses.dataclass
class Progress:
    inputs: int = 0
    native_inputs: int = 0
    completed_inputs: int = 0
    discarded: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    # The latest cause of each kind of discard.
    causes: dict[str, str] = dataclasses.field(default_factory=dict)
    why_no_inputs: str | None = None
    samples_run: int = 0
    restarts: int = 0
    seconds: float = 0
    is_out_of_time: bool = False
    slow: SlowInputs = dataclasses.field(default_factory=SlowInputs)
    # The side that is running, and its encoded input.
    side: Side | None = None
    running: Any = None
    # The latest difference or inconclusive run, and its encoded input.
    outcome: Outcome | None = None
    witness: Any = None

    def save(self, path: Path) -> None:
        # In place: truncating a file makes some file systems wait for the disk.
        with path.open("r+b" if path.exists() else "wb") as file:
            pickle.dump(self, file)


def recover(path: Path) -> Progress:
    try:
        progress: Progress = pickle.loads(path.read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError):
        return Progress()
    return progress
