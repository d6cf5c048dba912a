"""The disk cache, and `pvjit cache`."""

import json
import os
import resource
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pvjit
import pytest
from support import check

HIT, COMPILED = (1, 0), (0, 1)
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
needs_permissions = pytest.mark.skipif(os.geteuid() == 0, reason="root ignores permissions")

SCRIPT = """
import json, sys
import pvjit

SCALE = 3

def term(i, offset=1):
    return i * SCALE + offset

def total(n):
    t = 0.5
    for i in range(n):
        t += term(i)
    return t

jitted = pvjit.jit(total)
print("ready", flush=True)
sys.stdin.read()
print(json.dumps({"result": jitted(100), "expected": total(100), **jitted.stats()}))
"""


def total(n):
    t = 0
    for i in range(n):
        t = t + i
    return t


def product(n):
    t = 1.0
    for i in range(1, n):
        t = t * i
    return t


def origin(stats):
    assert stats["completed_calls"] == 1
    return stats["cache_hits"], stats["compilations"]


def call_afresh(function=total, **options):
    return origin(check(function, (10,), **options).stats())


def entries(folder):
    return sorted(folder.glob("llvmcache-*"))


def run_together(script, count):
    command = [sys.executable, script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    children = [subprocess.Popen(command, **pipes) for _ in range(count)]
    assert [child.stdout.readline() for child in children] == ["ready\n"] * count
    for child in children:
        child.stdin.close()
    reports = []
    for child in children:
        with child:
            reports.append(json.load(child.stdout))
        assert (child.returncode, reports[-1]["result"]) == (0, reports[-1]["expected"])
    return reports


def run_script(script):
    return run_together(script, 1)[0]


def test_a_second_process_hits(write):
    script = write(SCRIPT)
    assert [origin(run_script(script)) for _ in range(2)] == [COMPILED, HIT]


@pytest.mark.parametrize(
    ("old", "new"),
    [("+ offset", "- offset"), ("SCALE = 3", "SCALE = 4"), ("0.5", "1.5"), ("set=1", "set=2")],
    ids=["callee", "global", "literal", "default"],
)
def test_an_edit_gives_the_new_result(write, old, new):
    script = write(SCRIPT)
    before, status = run_script(script), script.stat()
    write(SCRIPT.replace(old, new))
    # Neither the file's size nor its time gives the edit away.
    os.utime(script, ns=(status.st_atime_ns, status.st_mtime_ns))
    after = run_script(script)
    assert after["completed_calls"] == 1
    assert after["result"] != before["result"]


def test_a_hit_uses_the_objects_and_lines_of_its_own_function():
    source = "def pick(a, i):\n    return a[i] + 1, {label!r}\n"
    hits = 0
    for blank_lines, label in enumerate(["first", "second", "second"]):
        namespace = {}
        exec("\n" * blank_lines + source.format(label=label), namespace)
        hits += check(namespace["pick"], (np.ones(3), 1), (np.ones(3), 3)).stats()["cache_hits"]
    assert hits > 0


def test_processes_that_compile_at_once_leave_one_sound_entry(write, cache_folder):
    script = write(SCRIPT)
    assert {origin(report) for report in run_together(script, 4)} <= {COMPILED, HIT}
    assert len(entries(cache_folder)) == 1
    assert origin(run_script(script)) == HIT


def test_cache_false_neither_writes_nor_reads(cache_folder):
    assert call_afresh(cache=False) == COMPILED
    assert not cache_folder.exists()
    assert [call_afresh(), call_afresh(cache=False), call_afresh()] == [COMPILED, COMPILED, HIT]


def test_a_planted_fault_is_neither_kept_nor_hidden(cache_folder):
    assert pvjit.jit(total, inject_fault="add-to-sub")(10) != total(10)
    assert not cache_folder.exists()
    assert call_afresh() == COMPILED
    assert pvjit.jit(total, inject_fault="add-to-sub")(10) != total(10)


def test_a_verdict_is_not_taken_from_the_cache():
    assert pvjit.jit(total).verify(10)["cpython_oracle_status"] == "passed"
    cached = check(total, (10,))
    assert origin(cached.stats()) == HIT
    record = cached.report()
    assert (record["cpython_oracle_status"], record["public_claim_allowed"]) == ("not_run", False)
    assert cached.verify(10)["public_claim_allowed"]


def test_a_hit_is_explained_as_a_compilation_is():
    compiled, cached = check(total, (10,)), check(total, (10,))
    assert origin(cached.stats()) == HIT
    assert cached.explain() == compiled.explain()


def flip_bit(data, index):
    return data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :]


DAMAGE = {
    "empty": lambda data: b"",
    "cut in the checksum": lambda data: data[:20],
    "truncated": lambda data: data[: len(data) // 2],
    "extended": lambda data: data + b"\0",
    "garbled checksum": lambda data: flip_bit(data, 3),
    "garbled code": lambda data: flip_bit(data, len(data) // 2),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_replaced(cache_folder, damage):
    call_afresh()
    [entry] = entries(cache_folder)
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert [call_afresh(), call_afresh()] == [COMPILED, HIT]


def test_swapped_entries_are_not_run(cache_folder):
    call_afresh(total)
    call_afresh(product)
    first, second = entries(cache_folder)
    contents = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(contents)
    assert [call_afresh(total), call_afresh(product)] == [COMPILED, COMPILED]


def test_a_folder_in_an_entrys_place_costs_a_compilation(cache_folder):
    call_afresh()
    [entry] = entries(cache_folder)
    entry.unlink()
    entry.mkdir()
    assert call_afresh() == COMPILED
    assert entries(cache_folder) == [entry]


def test_a_folder_that_cannot_be_made_costs_a_compilation(cli, write, monkeypatch):
    monkeypatch.setenv("PVJIT_CACHE_DIR", str(write("", "a-file") / "cache"))
    assert [call_afresh(), call_afresh()] == [COMPILED, COMPILED]
    assert "the folder cannot be made in " in cli("cache", "info").stdout


def call_with_no_room_for_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    return [call_afresh(), call_afresh()]


def test_a_failed_write_costs_a_compilation_and_leaves_nothing(apart, cache_folder):
    assert apart(call_with_no_room_for_files) == [COMPILED, COMPILED]
    assert entries(cache_folder) == []


@needs_permissions
def test_a_read_only_folder_is_read_but_not_written(cli, cache_folder):
    call_afresh()
    cache_folder.chmod(0o500)
    assert [call_afresh(), call_afresh(product), call_afresh(product)] == [HIT, COMPILED, COMPILED]
    assert "read-only" in cli("cache", "info").stdout
    done = cli("cache", "clear")
    assert (done.returncode, done.stdout) == (3, "")
    assert done.stderr.startswith("pvjit: cannot delete ")


@pytest.mark.parametrize(
    "open_up",
    [
        pytest.param(lambda folder: folder.chmod(0o770), id="group"),
        pytest.param(lambda folder: folder.chmod(0o707), id="others"),
        pytest.param(lambda folder: os.chown(folder, 12345, -1), id="owner", marks=needs_root),
    ],
)
def test_a_folder_that_is_not_private_is_unused(cli, cache_folder, open_up):
    call_afresh()
    open_up(cache_folder)
    assert [call_afresh(), call_afresh(product)] == [COMPILED, COMPILED]
    assert len(entries(cache_folder)) == 1
    done = cli("cache", "info")
    assert done.returncode == 0
    assert "not private, so it is unused" in done.stdout


def test_folder_and_entries_are_private_whatever_the_umask(cache_folder):
    previous = os.umask(0)
    try:
        call_afresh()
    finally:
        os.umask(previous)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in [cache_folder, *entries(cache_folder)]]
    assert modes == [0o700, 0o600]


def test_the_default_is_the_xdg_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("PVJIT_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert Path(pvjit._native.cache_folder()) == tmp_path / "pvjit/code"
    assert call_afresh() == COMPILED
    assert len(entries(tmp_path / "pvjit/code")) == 1


@pytest.mark.parametrize("setting", ["", "relative"])
def test_an_xdg_folder_that_is_not_absolute_is_ignored(monkeypatch, tmp_path, setting):
    monkeypatch.delenv("PVJIT_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", setting)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Path(pvjit._native.cache_folder()) == tmp_path / ".cache/pvjit/code"
    monkeypatch.setenv("HOME", setting)
    assert pvjit._native.cache_folder() == ""


def test_info_counts_entries(cli, cache_folder):
    call_afresh(total)
    call_afresh(product)
    assert json.loads(cli("cache", "info", "--json").stdout) == {
        "schema_version": 1,
        "folder": str(cache_folder),
        "entries": 2,
        "bytes": sum(entry.stat().st_size for entry in entries(cache_folder)),
        "limit_bytes": pvjit._native.build_info()["cache_limit"],
        "problem": None,
    }


def test_info_and_clear_make_no_folder(cli, cache_folder):
    info, clear = cli("cache", "info"), cli("cache", "clear")
    assert (info.returncode, clear.returncode, cache_folder.exists()) == (0, 0, False)
    assert "Entries:  0\n" in info.stdout
    assert "Problem" not in info.stdout
    assert clear.stdout.startswith("Deleted 0 entries")


def test_clear_deletes_entries_and_nothing_else(cli, cache_folder):
    call_afresh()
    others = [cache_folder / "notes.txt", cache_folder.parent / "llvmcache-outside"]
    for path in others:
        path.touch()
    assert cli("cache", "clear").stdout.startswith("Deleted 1 entry ")
    assert entries(cache_folder) == []
    assert all(path.exists() for path in others)
    assert call_afresh() == COMPILED


@pytest.mark.parametrize("arguments", [[], ["purge"]])
def test_bad_usage_of_the_command(cli, arguments):
    done = cli("cache", *arguments)
    assert (done.returncode, done.stdout) == (3, "")
    assert "ACTION" in done.stderr
