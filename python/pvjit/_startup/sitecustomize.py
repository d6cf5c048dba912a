"""Starts pvjit's tiers in the interpreter that `pvjit run` has become, and covers its own tracks.

It leaves no module imported that `python` would not have, since the program may have its own of
that name.
"""

import _imp
import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PREFIX = "PVJIT_RUN_"


def take_settings() -> dict[str, str]:
    """Also restores the environment, so that the program's children are plain Python."""
    names = [name for name in os.environ if name.startswith(PREFIX)]
    settings = {name.removeprefix(PREFIX): os.environ.pop(name) for name in names}
    for name, value in settings.items():
        if name.startswith("SET_"):
            os.environ[name.removeprefix("SET_")] = value
        elif name.startswith("UNSET_"):
            os.environ.pop(name.removeprefix("UNSET_"), None)
    return settings


def load_native(path: str) -> "Any":
    assert __spec__ is not None
    native = _imp.create_dynamic(type(__spec__)("pvjit._native", None, origin=path))
    sys.modules.pop("pvjit._native", None)
    return native


def write_report(native: "Any", settings: dict[str, str], search_path: list[str]) -> None:
    # The program may have a `json` or a `token` of its own.
    hidden = {
        name: sys.modules.pop(name)
        for name in list(sys.modules)
        if name.partition(".")[0] in sys.stdlib_module_names
        and not (getattr(sys.modules[name], "__file__", None) or LIBRARY).startswith(LIBRARY)
        and not name.startswith("_")
    }
    its_path, sys.path = sys.path, search_path
    try:
        import json

        report = json.loads(settings["EMPTY_REPORT"])
        report.update(complete=True, functions=native.hot_records())
        notes = [each.pop("notes") for each in report["functions"]]
        if "AS_PAGE" in settings:
            from pvjit._run_page import page

            text = page(report, notes)
        else:
            text = json.dumps(report, indent=2, allow_nan=False)
        with open(settings["REPORT"], "w", encoding="utf-8") as file:  # noqa: PTH123
            file.write(text + "\n")
    except OSError as error:
        print(f"pvjit: cannot write {settings['REPORT']}: {error.strerror}", file=sys.stderr)
    finally:
        sys.path = its_path
        sys.modules.update(hidden)
    # After an uncaught KeyboardInterrupt CPython exits by SIGINT. The imports above cleared the
    # flag for that, so set it again.
    if getattr(sys, "last_type", None) is KeyboardInterrupt:
        try:  # noqa: SIM105
            exec("raise KeyboardInterrupt")
        except KeyboardInterrupt:
            pass


def start() -> None:
    folder = __file__.rpartition(os.sep)[0]
    sys.path[:] = [each for each in sys.path if each != folder]
    sys.path_importer_cache.pop(folder, None)
    settings = take_settings()
    if "NATIVE" not in settings:
        return
    native = load_native(settings["NATIVE"])
    process, search_path = os.getpid(), list(sys.path)

    # atexit runs handlers in reverse order, so this runs after all of the program's.
    @atexit.register
    def finish() -> None:
        native.stop_tiers()
        if "REPORT" in settings and os.getpid() == process:
            write_report(native, settings, search_path)
        native.release_hot_code()

    if os.environ.get("PVJIT_DISABLE", "") in ("", "0"):
        if "REPORT" in settings:
            native.keep_accounts()
        native.start_tiers("EAGER" in settings)


LIBRARY = os.__file__.rpartition(os.sep)[0]
start()
# Run the sitecustomize that this one hides. If there is none, `site` handles the ImportError.
del sys.modules["sitecustomize"]
__import__("sitecustomize")
