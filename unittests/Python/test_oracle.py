import itertools
import time

import numpy as np
import pvjit
import pytest

COUNT = 0
LOG = []


def faulty(function, **options):
    return pvjit.jit(function, inject_fault="add-to-sub", **options)


def shift_add(dst, src):
    for i in range(len(dst)):
        dst[i] += src[i]


def test_pass_allows_a_public_claim_and_leaves_arguments_untouched():
    a = np.arange(9.0)
    record = pvjit.jit(shift_add).verify(a[1:], a[:-1])
    assert a.tolist() == list(range(9))
    assert (record["cpython_oracle_status"], record["claim_tier"]) == ("passed", "public")
    assert record["public_claim_allowed"] is record["correctness"]["correct"] is True


def test_both_runs_keep_the_aliasing():
    def only_wrong_if_aliased(dst, src):
        dst[0] = 5
        return src[1] + src[1] * src[1] * 0 + (1 + src[1] if src[1] else 0)

    a = np.zeros(3)
    assert faulty(only_wrong_if_aliased).verify(a[1:], a.copy())["status"] == "COMPILED_FULL"
    assert faulty(only_wrong_if_aliased).verify(a[1:], a)["status"] == "FAILED"


def add(x):
    return x + 1


@pytest.mark.parametrize(
    ("function", "arguments", "where"),
    [
        (add, (1,), "result: CPython gave 2, compiled code gave 0"),
        (
            lambda x: {"k": [0, x + 0.0]},
            (-0.0,),
            "result['k'][1]: CPython gave 0.0, compiled code gave -0.0",
        ),
        (
            shift_add,
            (np.zeros(3), np.arange(3.0)),
            "arguments[0][1]: CPython gave 1.0, compiled code gave -1.0 (2 values differ)",
        ),
        (lambda x: print(x + 1), (1,), "stdout: CPython gave '2\\n'"),
        (lambda x: int(str(x + 1) + "x"), (1,), "exception"),
    ],
)
def test_mismatch_says_where(function, arguments, where):
    record = faulty(function).verify(*arguments)
    assert (record["status"], record["claim_tier"]) == ("FAILED", "none")
    assert record["correctness"]["correct"] is False
    assert record["correctness"]["first_difference"].startswith(where)


def test_mismatch_is_final_and_the_code_is_not_used_again():
    jitted = faulty(lambda x, y: x + y)
    assert jitted.verify(1, 0)["claim_tier"] == "public"
    assert jitted.verify(1, 1)["correctness"]["drift_detected"]
    assert jitted.verify(1, 0)["status"] == "FAILED"
    assert jitted(1, 1) == 2


@pytest.mark.parametrize("unstable", [time.perf_counter_ns, itertools.cycle([1, 2]).__next__])
def test_cpython_disagreeing_with_itself_is_inconclusive(unstable):
    record = pvjit.jit(lambda: unstable()).verify()
    assert (record["cpython_oracle_status"], record["claim_tier"]) == (
        "inconclusive",
        "unvalidated",
    )
    assert record["correctness"]["correct"] is None


def test_both_runs_start_from_the_same_globals():
    def stateful():
        global COUNT
        COUNT += 1
        LOG.append(COUNT)
        return COUNT, len(LOG)

    assert pvjit.jit(stateful).verify()["cpython_oracle_status"] == "passed"
    assert (COUNT, LOG) == (0, [])


def test_arguments_that_cannot_be_copied_get_no_verdict():
    numbers = (n for n in range(3))
    record = pvjit.jit(lambda source: next(source)).verify(numbers)
    assert (record["cpython_oracle_status"], next(numbers)) == ("not_run", 0)
    assert "cannot be copied" in record["reason"]


def test_verify_first_writes_and_prints_once(capsys):
    def noisy(a):
        a[0] += 1
        print("called")

    jitted, a = pvjit.jit(noisy, verify="first"), np.zeros(1)
    jitted(a)
    jitted(a)
    assert (a[0], capsys.readouterr().out) == (2, "called\n" * 2)
    assert jitted.report()["claim_tier"] == "public"


@pytest.mark.parametrize(("mode", "second_result"), [("first", 0), ("always", 2)])
def test_which_calls_are_verified(mode, second_result, recwarn):
    jitted = faulty(lambda x, y: x + y, verify=mode)
    assert (jitted(1, 0), jitted(1, 1)) == (1, second_result)
    assert len(recwarn) == (mode == "always")


def test_after_a_mismatch_the_caller_gets_cpythons_result_and_a_warning():
    a = np.ones(2)
    with pytest.warns(RuntimeWarning, match="Oracle mismatch"):
        faulty(shift_add, verify="first")(a, np.ones(2))
    assert a.tolist() == [2, 2]
