from collections.abc import Callable
from types import CodeType
from typing import Any, TypedDict

from pvjit._explanation import Explanation

class CompileError(Exception): ...

class GuardRuntimeError(RuntimeError):
    record: dict[str, str | None]

class IsolatedRun(TypedDict):
    record: dict[str, Any]
    explanation: Explanation
    listing: str
    ground_truth: str | None
    ground_truth_json: str | None
    ground_truth_error: str | None
    ground_truth_failed: bool
    cpython_ms: list[float]
    native_ms: list[float]
    warm_up_runs: int

def wrap(function: Callable[..., Any], /, **options: Any) -> Any: ...
def is_jitted(value: object, /) -> bool: ...
def run_isolated(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    runs: int,
    /,
    *,
    timed: bool = False,
    confined: bool = False,
    advice: str = "",
) -> IsolatedRun: ...
def build_info() -> dict[str, Any]: ...

# Empty if there is none.
def cache_folder() -> str: ...

# For other people's callers. A dtype is given by its name.
def new_ufunc(name: str, dtypes: tuple[str, ...], loops: Any, reorderable: bool, /) -> Any: ...
def result_types(jitted: Callable[..., Any], args: tuple[Any, ...], /) -> list[str]: ...
def map_numbers(jitted: Callable[..., Any], operands: tuple[Any, ...], /) -> Any: ...
def new_c_function(
    jitted: Callable[..., Any], parameters: tuple[str, ...], result: str | None, /
) -> tuple[object, int]: ...
def why_gil(c_function: object, /) -> str: ...

# For `pvjit run`.
def start_tiers(eager: bool, /) -> None: ...
def stop_tiers() -> None: ...
def has_baseline_code(code: CodeType, /) -> bool: ...
def keep_accounts() -> None: ...
def hot_records() -> list[dict[str, Any]]: ...
def release_hot_code() -> None: ...

class Observation(TypedDict):
    snapshot: bytes
    result: Any
    exception: BaseException | None
    milliseconds: float

class Difference(TypedDict):
    path: str
    expected: str
    actual: str
    count: int
    text: str

class Agreement(TypedDict):
    difference: Difference | None
    doubt: str | None
    tolerated: int
    one_sided_keys: list[str]
    ignored_keys: list[str]

# A snapshot is only for `compare` in a process of this same build, never for storing. That of a
# call covers its result or exception, its arguments afterwards and its output. With `interpreted`,
# every jitted function that the call reaches runs in CPython.
def observe(
    function: Callable[..., Any], args: tuple[Any, ...], /, *, interpreted: bool = False
) -> Observation: ...
def snapshot(value: object, /) -> bytes: ...
def compare(
    expected: bytes,
    actual: bytes,
    /,
    *,
    rtol: float = 0.0,
    atol: float = 0.0,
    none_is_nan: bool = False,
    by_key: bool = False,
    ignore_keys: tuple[str, ...] = (),
) -> Agreement: ...

# A deep copy in which arrays keep their layout and overlap.
def copy_arguments(args: tuple[Any, ...], /) -> tuple[Any, ...]: ...
