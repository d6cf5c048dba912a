import json
import struct

import numpy as np
import pytest
from pvjit.evidence import edges
from pvjit.evidence.database.records import read_calls
from pvjit.evidence.database.values import UnrecordableError, decode, encode
from pvjit.evidence.errors import CouldNotRunError

PROGRAM = """
import random
import numpy as np

seen = []

def shift(out, a, by=1.0, *, scale=1.0):
    for i in range(len(out)):
        out[i] = a[i] * scale + by

def divide(a, b):
    return a // b

def depth(n):
    return n and depth(n - 1) + 1

def remember(x):
    seen.append(x)

def roll():
    return random.random()

def apply(function):
    return function()

def unused():
    pass

def main():
    a = np.arange(6.0)
    shift(a[1:], a[:-1], by=0.5, scale=2.0)
    try:
        divide(1, b=0)
    except ZeroDivisionError:
        pass
    print(depth(800), apply(object), remember(1), roll())
"""


def round_trip(*values):
    return decode(json.loads(json.dumps(encode(values), allow_nan=False)))


def test_values_keep_their_type_and_value():
    values = (
        *(value for kind in edges.NUMBERS for value in edges.values_of(kind)),
        *(None, "é\n", "\ud83d\ude00", b"\0", bytearray(b"a"), range(1, 9, 2), slice(None, 2)),
        *((), [1, (2.0,)], {(1, 2): {3}, "type": frozenset("a")}, float, np.int8, np.dtype(">f4")),
        *(np.longlong(1), np.float16(0.1), np.datetime64("2020-01-02"), np.str_("ab")),
    )
    rebuilt = round_trip(*values)
    assert [(type(each), repr(each)) for each in rebuilt] == [(type(v), repr(v)) for v in values]
    assert round_trip(-(7**9000)) == (-(7**9000),)


def test_a_nan_keeps_its_payload():
    bits = bytes.fromhex("fff8000000000123")
    assert struct.pack(">d", *round_trip(*struct.unpack(">d", bits))) == bits


def test_arrays_keep_their_layout():
    unaligned = np.frombuffer(bytes(range(17)), "f8", offset=1)
    odd = (unaligned, np.array(2.5), np.arange(3, dtype=">i2"), np.broadcast_to(1.0, (2, 3)))
    for array in (*odd, *edges.arrays("float32"), *edges.arrays("bool")):
        (copy,) = round_trip(array)
        assert (copy.dtype, copy.shape, copy.strides) == (array.dtype, array.shape, array.strides)
        assert copy.tobytes() == array.tobytes()
        assert (copy.flags.writeable, copy.flags.aligned) == (
            array.flags.writeable,
            array.flags.aligned,
        )


def test_sharing_is_kept_and_not_invented():
    a, cycle = np.arange(6.0), []
    cycle.append(cycle)
    left, right, whole, (same,), other, ring = round_trip(a[:-1], a[::-1], a, [a], a.copy(), cycle)
    left[1] = 9
    assert (right[4], whole[1], other[1]) == (9, 9, 1)
    assert same is whole and ring[0] is ring


@pytest.mark.parametrize("value", [object(), len, np.array([None]), np.ma.array([1]), [iter(())]])
def test_other_objects_are_refused(value):
    with pytest.raises(UnrecordableError):
        encode((value,))


@pytest.mark.parametrize(
    "damage", [{"dtype": "O"}, {"dtype": "08f"}, {"shape": [99]}, {"offset": -8}, {"buffer": 5}]
)
def test_a_damaged_array_cannot_reach_other_memory(damage):
    data = encode((np.zeros(2),))
    data["values"][0].update(damage)
    with pytest.raises(ValueError):
        decode(data)


def test_record_saves_calls_and_says_what_it_skipped(cli, write, tmp_path):
    done = cli("record", write(PROGRAM), "--max-calls", 3, "--json")
    assert done.returncode == 0
    rows = {row["name"]: row for row in json.loads(done.stdout)["functions"]}
    assert (rows["depth"]["recorded"], rows["depth"]["reached_limit"]) == (3, True)
    for name, why in {"remember": "global seen", "roll": "random", "apply": "type type"}.items():
        assert rows[name]["recorded"] == 0 and why in str(rows[name]["skipped"])

    calls = {call.function: call for call in read_calls(tmp_path / "calls.jsonl")}
    assert set(calls) == {"shift", "divide", "depth"}
    out, a, by = calls["shift"].arguments()
    assert np.shares_memory(out, a) and (list(a), by) == ([0, 1, 2, 3, 4], 0.5)
    assert calls["shift"].keywords == ["scale"]
    assert list(decode(calls["shift"].after)[1]) == [0.5, 1.5, 3.5, 7.5, 15.5]
    assert calls["divide"].arguments() == (1, 0)
    assert calls["divide"].exception["type"] == "ZeroDivisionError"
    assert calls["divide"].versions["numpy"] == np.__version__


@pytest.mark.parametrize("ending", ["raise KeyError('late')", "os.abort()"])
def test_calls_outlive_a_program_that_fails(cli, write, tmp_path, ending):
    done = cli("record", write(f"import os\ndef f(x): return x\ndef main():\n f(5)\n {ending}"))
    assert done.returncode == 3 and "Ground-truth execution failed: " in done.stderr
    assert next(read_calls(tmp_path / "calls.jsonl")).arguments() == (5,)


def test_bad_input_overwrites_nothing(cli, write):
    program, old = write("def main(): return object()"), write("old", "calls.jsonl")
    for arguments, message in [
        (["absent.py"], "cannot read absent.py"),
        ([program], "no call could be recorded"),
        ([program, "--out", program], "would overwrite the program"),
    ]:
        done = cli("record", *arguments)
        assert done.returncode == 3 and message in done.stderr
    assert (old.read_text(), program.read_text()) == ("old", "def main(): return object()")


def test_a_damaged_line_is_named(cli, write, tmp_path):
    cli("record", write("def main(): return 1.5"))
    good = (tmp_path / "calls.jsonl").read_bytes().strip()
    tolerated = write(b"\xef\xbb\xbf" + good + b"\r\n\r\n" + good, "windows.jsonl")
    assert [call.line for call in read_calls(tolerated)] == [1, 3]
    for line, message in [
        (good[:-9], "not JSON"),
        (b"[]", "not a call"),
        (b"\xff", "utf-8"),
        (good.replace(b'"version":1', b'"version":2'), "version 2 is newer"),
        (good.replace(b"3ff8", b"3f"), "8 bytes"),
        (good.replace(b'"rtol":0.0', b'"rtol":NaN'), "not strict JSON"),
        (good.replace(b'"rtol":0.0', b'"rtol":-1'), "'tolerance' is damaged"),
        (good.replace(b'"function"', b'"f"'), "'function' is missing"),
    ]:
        with pytest.raises(CouldNotRunError, match=f"bad.jsonl, line 2: .*{message}"):
            list(read_calls(write(good + b"\n" + line, "bad.jsonl")))
