"""Generators, structured arrays and dates are recorded and replayed."""

import datetime
import json

import numpy as np
import pytest
from pvjit.evidence.database import values

PROGRAM = """
import datetime, random
import numpy as np

def draw(rng, same):
    return rng.random() + same.random()

def fill(rows, day):
    rows["price"][0] = day.day
    return rows[0]["at"], day + datetime.timedelta(hours=36)

def main():
    for rng in np.random.default_rng(1), np.random.RandomState(2), random.Random(3):
        draw(rng, rng)
    rows = np.zeros(2, [("price", "f8"), ("at", "M8[s]"), ("tags", "S2", (2,))])
    fill(rows, datetime.date(2024, 2, 28))
    fill(rows, datetime.datetime(2024, 2, 28, 1, fold=1, tzinfo=datetime.UTC))
"""


def test_they_are_replayed(cli, write):
    rows = json.loads(cli("record", write(PROGRAM), "--json").stdout)["functions"]
    assert [(row["recorded"], row["skipped"]) for row in rows[:2]] == [(3, {}), (2, {})]
    report = json.loads(cli("replay", "calls.jsonl", "--json").stdout)
    assert {row["status"] for row in report["rows"] if row["name"] != "main"} == {"passed"}


def test_they_come_back_equal():
    dtype = np.dtype([("a", "i1"), ("b", [("c", ">f4")])], align=True)
    given = (dtype, datetime.time(1, 2, tzinfo=datetime.timezone(datetime.timedelta(hours=2), "x")))
    assert repr(values.decode(json.loads(json.dumps(values.encode(given))))) == repr(given)


def test_a_damaged_state_is_refused():
    data = values.encode((np.random.RandomState(1),))
    with pytest.raises(ValueError, match="not a position"):
        values.decode(json.loads(json.dumps(data).replace('["pos", 624]', '["pos", -99999]')))
