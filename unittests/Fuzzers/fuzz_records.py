"""Any file of records either opens or gives an error that names its line. Atheris is libFuzzer for
Python, and takes its options."""

import json
import sys
import tempfile
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["pvjit.evidence.database"]):
    from pvjit.cli.status import CouldNotRunError
    from pvjit.evidence.database import records, values

ARRAY = np.arange(12.0).reshape(3, 4)
SEEDS = [
    (1, -2.5, 10**30, 1j, None, True, "text", b"bytes", range(3)),
    ([1, (2, 3)], {"a": {1}}, frozenset([2]), bytearray(b"x")),
    (ARRAY, ARRAY[::-1, 1::2], ARRAY.T, np.float32(1), np.zeros(0, bool)),
]
ODD = [None, True, 0, -1, 3, 2**63, -(2**70), 0.5, 1e308, "", "<f8", "O", "V9", [], [[]], [0], {}]


def line_of(arguments):
    before, after = values.encode(arguments), values.encode((None, *arguments))
    return records.Call("f.py", "f", [], before, after, None, {"rtol": 0, "atol": 0}, {}).to_line()


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def mutate(data, most, seed):
    """Half the time it keeps the JSON whole, which changing bytes seldom does."""
    choose = np.random.default_rng(seed).integers
    try:
        record = json.loads(data)
    except (ValueError, RecursionError):
        return line_of(SEEDS[choose(len(SEEDS))]).encode()
    places = list(places_in(record))
    if not places or choose(2):
        return atheris.Mutate(data, most)
    (holder, key), (other, its_key) = (places[choose(len(places))] for _ in range(2))
    holder[key] = ODD[choose(len(ODD))] if choose(2) else json.loads(json.dumps(other[its_key]))
    return json.dumps(record).encode()[:most]


def read(data):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        try:
            for call in records.read_calls(Path(file.name)):
                call.arguments()
        except CouldNotRunError as error:
            assert ", line " in str(error)


atheris.Setup(sys.argv, read, custom_mutator=mutate)
atheris.Fuzz()
