import os
import random
import secrets
import time

import numpy as np
import pvjit
import pytest
from support import run_python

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


@pytest.mark.parametrize(
    "unstable", [time.perf_counter_ns, os.getpid, lambda: os.urandom(8), lambda: id([0] * 9)]
)
def test_cpython_disagreeing_with_itself_is_inconclusive(unstable):
    # The fault makes sure that there is a difference to account for.
    record = faulty(lambda x: (unstable(), x + 1)).verify(1)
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


@pytest.mark.parametrize(
    "draw",
    [random.random, np.random.random, random.Random().random, np.random.default_rng().random],
)
def test_both_runs_draw_the_same_random_numbers(draw):
    assert pvjit.jit(lambda: draw()).verify()["cpython_oracle_status"] == "passed"
    assert faulty(lambda: 1.0 + draw()).verify()["cpython_oracle_status"] == "mismatch"


def test_that_holds_for_a_generator_that_the_call_is_the_first_to_import():
    printed = run_python("""
        import sys, numpy as np, pvjit
        def draw():
            import random
            return np.random.random(), random.random()
        print("numpy.random" in sys.modules, pvjit.jit(draw).verify()["cpython_oracle_status"])
    """)
    assert printed == "False passed\n"


def test_the_runs_draw_what_the_call_itself_will():
    random.seed(3)
    coming = random.random()
    random.seed(3)
    only_wrong_then = faulty(lambda x: x + 1 if random.random() == coming else x)
    assert only_wrong_then.verify(1)["status"] == "FAILED"


def test_a_coin_from_the_operating_system_is_never_a_mismatch():
    verdicts = {
        pvjit.jit(lambda: secrets.randbits(1)).verify()["cpython_oracle_status"] for _ in range(30)
    }
    assert verdicts == {"passed", "inconclusive"}


class Model:
    @pvjit.jit
    def step(self, dt):
        self.x = dt

    @pvjit.jit
    def step_by_default(self, dt=1.0):
        self.x = dt


@pytest.mark.parametrize("name", ["step", "step_by_default"])
def test_a_method_without_its_instance_is_refused(name):
    model = Model()
    method = getattr(model, name)
    with pytest.raises(TypeError, match="give the instance first"):
        method.verify(0.1)
    assert method.report()["correctness"]["correct"] is None
    assert method.verify(model, 0.1)["cpython_oracle_status"] == "passed"
    assert vars(model) == {}


def test_compiling_for_arguments_that_do_not_fit_is_not_called_correct():
    assert pvjit.jit(add).compile(1, 2)["correctness"]["correct"] is None


def a_generator(x):
    yield x + 1


async def a_coroutine(x):
    return x + 1


async def an_asynchronous_generator(x):
    yield x + 1


@pytest.mark.parametrize("function", [a_generator, a_coroutine, an_asynchronous_generator])
def test_a_call_that_runs_none_of_the_code_has_no_verdict(function):
    record = faulty(function).verify(1)
    assert (record["cpython_oracle_status"], record["correctness"]["correct"]) == ("not_run", None)


def test_an_earlier_pass_does_not_stand_for_a_call_that_fell_back():
    jitted = pvjit.jit(add, max_specializations=1)
    assert jitted.verify(1)["cpython_oracle_status"] == "passed"
    record = jitted.verify(1.0)
    assert (record["cpython_oracle_status"], record["correctness"]["correct"]) == ("not_run", None)


def test_a_compiled_run_that_crashes_is_a_mismatch_and_the_program_lives():
    record = faulty(lambda x: x + 1 or os.abort()).verify(1)
    assert record["correctness"]["first_difference"] == "the compiled run crashed (Aborted)"


def test_the_claim_is_printed_as_true_or_false():
    jitted = pvjit.jit(add)
    jitted.compile(1)
    assert "Public claim allowed: False\n" in jitted.explain()
    jitted.verify(1)
    assert "Public claim allowed: True\n" in jitted.explain()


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
