"""Jitted functions in other processes, and commands on a Dask cluster."""

import json
import pickle
import socket
import subprocess
import sys
import threading

import cloudpickle
import distributed
import pvjit
import pytest

PROGRAM = """
import multiprocessing, sys
import pvjit

STEP = 3

@pvjit.jit
def steps(n):
    return STEP if n < 2 else steps(n - 1) + steps(n - 2)

def scaler(factor):
    @pvjit.jit(max_specializations=3)
    def scale(n):
        return sum(k * factor for k in range(n))
    return scale

def call(function, n):
    result = function(n)
    return result, function.stats()["native_calls"] > 0

def in_pool(method, jobs):
    with multiprocessing.get_context(method).Pool(2) as pool:
        return pool.starmap(call, jobs)

def in_joblib(_, jobs):
    import joblib
    return joblib.Parallel(2)(joblib.delayed(call)(*job) for job in jobs)

def in_dask(address, jobs):
    import distributed
    with distributed.Client(address) as client:
        return client.gather([client.submit(call, *job) for job in jobs])

if __name__ == "__main__":
    jobs = [(steps, 12)]
    # Only cloudpickle sends a function that has no name in its module.
    if sys.argv[1] != "in_pool":
        jobs += [(scaler(0.1), 50), (pvjit.jit(lambda n: n << STEP), 5)]
    found = globals()[sys.argv[1]](sys.argv[2], jobs)
    assert found == [(function.py_func(n), True) for function, n in jobs], found
    again = pvjit.jit(jobs[-1][0].py_func)
    again(jobs[-1][1])
    assert again.stats()["cache_hits"] == 1, "the worker's code should be on disk"
"""
LOCK = threading.Lock()


@pytest.fixture
def scheduler():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **settings) as cluster:
        yield cluster.scheduler_address


def run_program(path, *arguments):
    done = subprocess.run(
        [sys.executable, path, *arguments], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("way", ["in_pool fork", "in_pool spawn", "in_joblib -"])
def test_functions_and_closures_run_natively_in_workers(write, way):
    run_program(write(PROGRAM), *way.split())


def test_they_do_on_a_dask_cluster(write, scheduler):
    run_program(write(PROGRAM), "in_dask", scheduler)


def test_a_closure_keeps_its_options_and_may_call_itself():
    @pvjit.jit(max_specializations=3)
    def countdown(n):
        return 0 if n == 0 else 1 + countdown(n - 1)

    restored = pickle.loads(cloudpickle.dumps(countdown))
    assert (restored(4), restored.__qualname__) == (4, countdown.__qualname__)
    assert restored._options() == countdown._options()
    assert restored.stats()["native_calls"] > 0


def test_a_closure_over_what_cannot_travel_says_so():
    with pytest.raises(TypeError, match="lock"):
        cloudpickle.dumps(pvjit.jit(lambda: LOCK))


def test_parity_and_replay_on_a_cluster(cli, write, scheduler):
    write(
        "def main():\n    return sum(k + 1 for k in range(9)) + 5, list({'a', 'b', 'c'})",
        "corpus/sums.py",
    )
    write("import os\ndef main():\n    os._exit(7)", "corpus/ends.py")
    here, there = (
        json.loads(cli("parity", "corpus", "--json", *more).stdout)
        for more in ([], ["--scheduler", scheduler])
    )
    assert [row["bucket"] for row in there["subjects"]] == [
        row["bucket"] for row in here["subjects"]
    ]
    assert (
        cli(
            "parity", "corpus/sums.py", "--scheduler", scheduler, "--inject-fault", "add-to-sub"
        ).returncode
        == 1
    )
    assert cli("replay", "--shard", "1/200", "--scheduler", scheduler).returncode == 0


@pytest.mark.parametrize("address", ["nonsense://", "tcp://127.0.0.1:{port}"])
def test_a_scheduler_that_is_not_there(cli, write, monkeypatch, address):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "1s")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        scheduler = address.format(port=deaf.getsockname()[1])
        done = cli("parity", write("def main(): pass"), "--scheduler", scheduler)
    assert (done.returncode, "cannot reach the scheduler" in done.stderr) == (3, True)
