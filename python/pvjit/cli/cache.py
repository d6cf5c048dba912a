"""`pvjit cache`."""

import argparse
import contextlib
import os
import stat
from pathlib import Path

from pvjit import _native
from pvjit.cli import options as shared
from pvjit.cli import output
from pvjit.cli.status import CouldNotRunError, Status
from pvjit.evidence import reports

ENTRY_PREFIX = "llvmcache-"
NO_FOLDER = "there is no cache folder: set PVJIT_CACHE_DIR"


def register(add_parser: shared.AddParser) -> None:
    parser = add_parser(
        "cache",
        help="show or clear the native code kept on disk",
        description="Native code is kept under PVJIT_CACHE_DIR, or else the XDG cache folder.",
    )
    actions = parser.add_subparsers(title="actions", required=True, metavar="ACTION")
    info = actions.add_parser("info", help="show the folder, its size and whether it is used")
    shared.add_json(info)
    info.set_defaults(run=run_info)
    actions.add_parser("clear", help="delete every entry").set_defaults(run=run_clear)


def entry_sizes(folder: Path) -> dict[Path, int]:
    sizes = {}
    try:
        for path in folder.iterdir():
            # Another process may be renaming or pruning it.
            with contextlib.suppress(FileNotFoundError):
                if path.name.startswith(ENTRY_PREFIX) and not path.is_dir():
                    sizes[path] = path.lstat().st_size
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise CouldNotRunError(f"cannot read {folder}: {error.strerror}") from None
    return sizes


def problem_with(folder: Path) -> str | None:
    """Why new code would not be kept there."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    is_writable = os.access(nearest, os.W_OK | os.X_OK)
    if nearest != folder:
        can_be_made = is_writable and nearest.is_dir()
        return None if can_be_made else f"the folder cannot be made in {nearest}"
    if not folder.is_dir():
        return "it is not a folder"
    status = folder.stat()
    if status.st_uid != os.geteuid():
        return "the folder is not private, so it is unused: it belongs to another user"
    if status.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        mode = stat.S_IMODE(status.st_mode)
        return f"the folder is not private, so it is unused: its mode is {mode:o}, not 700"
    return None if is_writable else "the folder is read-only, so nothing is added to it"


def readable_size(size: int) -> str:
    return f"{size / 2**20:.1f} MiB" if size >= 2**20 else f"{size / 2**10:.1f} KiB"


def run_info(options: argparse.Namespace) -> Status:
    folder = _native.cache_folder()
    sizes = entry_sizes(Path(folder)) if folder else {}
    problem = problem_with(Path(folder)) if folder else NO_FOLDER
    total, limit = sum(sizes.values()), _native.build_info()["cache_limit"]
    report = {
        "folder": folder or None,
        "entries": len(sizes),
        "bytes": total,
        "limit_bytes": limit,
        "problem": problem,
    }
    rows = [
        ["Folder:", folder or "none"],
        ["Entries:", str(len(sizes))],
        ["Size:", f"{readable_size(total)} of {readable_size(limit)}"],
    ]
    if problem:
        rows.append(["Problem:", problem])
    output.show(reports.to_json(report) if options.json else output.table(rows))
    return Status.OK


def run_clear(options: argparse.Namespace) -> Status:
    folder = _native.cache_folder()
    if not folder:
        raise CouldNotRunError(NO_FOLDER)
    sizes = entry_sizes(Path(folder))
    for path in sizes:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise CouldNotRunError(f"cannot delete {path}: {error.strerror}") from None
    entries = "1 entry" if len(sizes) == 1 else f"{len(sizes)} entries"
    output.show(f"Deleted {entries} ({readable_size(sum(sizes.values()))}) from {folder}")
    return Status.OK
