"""The file of recorded calls: one JSON object a line. docs/replay.md has the format."""

import dataclasses
import json
import math
import platform
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import pvjit
from pvjit.evidence.database import values
from pvjit.evidence.errors import CouldNotRunError

FORMAT = "pvjit-call"
VERSION = 1
FIELDS: dict[str, Any] = {
    "file": str,
    "function": str,
    "keywords": list,
    "before": dict,
    "after": dict,
    "exception": dict | None,
    "tolerance": dict,
    "versions": dict,
}


@dataclasses.dataclass(frozen=True)
class Call:
    file: str
    """The program, relative to the folder of the records."""
    function: str
    keywords: list[str]
    """The names of the last few values of `before`."""
    before: dict[str, Any]
    """The encoded arguments."""
    after: dict[str, Any]
    """The encoded result, followed by the arguments as the call left them."""
    exception: dict[str, str] | None
    tolerance: dict[str, float]
    versions: dict[str, str | None]
    line: int = 0

    def split(self, inputs: tuple[Any, ...]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        count = len(inputs) - len(self.keywords)
        return inputs[:count], dict(zip(self.keywords, inputs[count:], strict=True))

    def arguments(self) -> tuple[Any, ...]:
        """New positional arguments, with their layout and aliasing."""
        return self.split(values.decode(self.before))[0]

    def to_line(self) -> str:
        fields = {name: getattr(self, name) for name in FIELDS}
        record = {"format": FORMAT, "version": VERSION, **fields}
        return json.dumps(record, allow_nan=False, separators=(",", ":"))


def current_versions() -> dict[str, str | None]:
    return {
        "python": platform.python_version(),
        "numpy": getattr(sys.modules.get("numpy"), "__version__", None),
        "pvjit": pvjit.__version__,
        "machine": platform.machine(),
    }


def describe_exception(error: BaseException | None) -> dict[str, str] | None:
    return None if error is None else {"type": type(error).__qualname__, "message": str(error)}


def refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not strict JSON")


def parse(text: str, line: int) -> Call:
    try:
        record = json.loads(text, parse_constant=refuse_constant)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON ({error.msg}: column {error.colno})") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ValueError("not a call that `pvjit record` wrote")
    version = record.get("version")
    if type(version) is not int or version < 1:
        raise ValueError("'version' is missing or damaged")
    if version > VERSION:
        raise ValueError(f"format version {version} is newer than {VERSION}; upgrade pvjit")
    for name, kind in FIELDS.items():
        if name not in record or not isinstance(record[name], kind):
            raise ValueError(f"{name!r} is missing or damaged")
    call = Call(**{name: record[name] for name in FIELDS}, line=line)
    count = len(values.decode(call.before))
    is_sound = {
        "after": len(values.decode(call.after)) == count + 1,
        "keywords": len(call.keywords) <= count and all(type(k) is str for k in call.keywords),
        "exception": call.exception is None or set(call.exception) == {"type", "message"},
        "tolerance": set(call.tolerance) == {"rtol", "atol"}
        and all(type(x) in (int, float) and 0 <= x < math.inf for x in call.tolerance.values()),
    }
    for name, sound in is_sound.items():
        if not sound:
            raise ValueError(f"{name!r} is damaged")
    return call


def read_calls(path: Path) -> Iterator[Call]:
    number = 0
    try:
        # As bytes, so that bad UTF-8 is blamed on its own line.
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if text := line.decode("utf-8-sig").strip():
                    yield parse(text, number)
    except OSError as error:
        raise CouldNotRunError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise CouldNotRunError(f"{path}, line {number}: {error}") from None
    except ImportError:
        raise CouldNotRunError(f"{path}, line {number}: this call needs NumPy") from None
