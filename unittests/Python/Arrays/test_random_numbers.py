"""Draws in native code give CPython's stream, and leave its state."""

import random
import threading

import numpy as np
import pvjit
import pytest
from support import assert_native, describe

BIT_GENERATORS = [np.random.PCG64, np.random.MT19937, np.random.Philox, np.random.SFC64]


def state_of(source):
    if isinstance(source, random.Random):
        return source.getstate()
    is_legacy = isinstance(source, np.random.RandomState)
    return describe(source.get_state(legacy=False) if is_legacy else source.bit_generator.state)


def check_stream(function, make_source, *args, **options):
    jitted, ours, theirs = pvjit.jit(function, **options), make_source(), make_source()
    for _ in range(3):
        assert describe(jitted(ours, *args)) == describe(function(theirs, *args))
        assert state_of(ours) == state_of(theirs)
    assert_native(jitted)
    return jitted


def assert_all_native(jitted):
    assert jitted.stats()["deopt_count"] == 0 and "stayed slow" not in jitted.explain()


def walk(rng, steps):
    position = np.zeros(2)
    for _ in range(steps):
        position += rng.normal(0.0, 2.0, 2) * rng.random()
        position[rng.choice(2)] -= rng.gamma(0.5) + rng.poisson(3.0)
    rng.shuffle(position)
    return position, rng.permutation(5)


@pytest.mark.parametrize("bits", BIT_GENERATORS)
@pytest.mark.parametrize("kind", [np.random.Generator, np.random.RandomState])
def test_numpy_sources_are_drawn_from_natively(kind, bits):
    jitted = check_stream(walk, lambda: kind(bits(7)), 51)
    assert_all_native(jitted)
    assert jitted.stats()["compilations"] == 1


def test_normal_deviates_agree_in_every_layer_and_in_the_tail():
    def deviates(rng):
        return rng.standard_normal(300_000), rng.normal(0.1, 0.7, 300_000)

    assert_all_native(check_stream(deviates, lambda: np.random.default_rng(3)))


def python_walk(rng, steps):
    total = 0.0
    for _ in range(steps):
        total += rng.gauss(0.0, 1.0) * rng.randint(1, 6) + rng.expovariate(2.0) - rng.random()
    return total


def test_an_instance_of_random_is_drawn_from_natively():
    assert_all_native(check_stream(python_walk, lambda: random.Random(3), 3000))


def test_the_random_module_is_drawn_from_natively():
    def through_module(steps):
        total = 0.0
        for _ in range(steps):
            total += random.gauss(0.0, 1.0) * random.randrange(10) + np.random.randn()
        return total

    def seeded(function):
        random.seed(3)
        np.random.seed(4)
        return function(701), random.getstate(), describe(np.random.get_state())

    jitted = pvjit.jit(through_module)
    assert seeded(jitted) == seeded(through_module)
    assert_native(jitted)
    assert_all_native(jitted)


@pytest.mark.parametrize("period", [2, 3, 7])
@pytest.mark.parametrize(
    ("function", "make_source"),
    [
        (walk, lambda: np.random.default_rng(1)),
        (walk, lambda: np.random.RandomState(1)),
        (python_walk, lambda: random.Random(1)),
    ],
)
def test_no_draw_is_lost_or_repeated_at_an_exit(function, make_source, period):
    jitted = check_stream(function, make_source, 25, _exit_period=period, _eager=True)
    assert jitted.stats()["completed_calls"] < jitted.stats()["native_calls"]


def test_a_bad_parameter_raises_and_draws_nothing():
    def draws(rng, scales):
        total = 0.0
        try:
            for scale in scales:
                total += rng.normal(0.0, scale)
        except ValueError as error:
            return total, str(error)

    check_stream(draws, lambda: np.random.default_rng(2), np.array([1.0, 2.0, -1.0, 3.0]))


def test_a_subclass_and_a_patched_instance_are_honoured():
    class Loaded(random.Random):
        def random(self):
            return super().random() ** 2

    def patched():
        source = random.Random(5)
        source.random = lambda: 0.25
        return source

    for make_source in (lambda: random.Random(5), lambda: Loaded(5), patched):
        check_stream(python_walk, make_source, 300, _eager=True)


def test_a_patched_module_function_is_noticed(monkeypatch):
    @pvjit.jit
    def draw():
        return random.random()

    assert draw() < 1
    monkeypatch.setattr(random, "random", lambda: 7.0)
    assert draw() == 7.0
    assert_native(draw)


def test_threads_share_one_stream():
    @pvjit.jit
    def fill(rng, out):
        for i in range(len(out)):
            out[i] = rng.random()

    rng, ours, theirs = np.random.default_rng(9), np.empty(400_000), []

    def draw_in_numpy():
        # These release the GIL while they hold the generator's lock.
        theirs.extend(rng.random(5000) for _ in range(80))

    fill(rng, ours[:0])
    other = threading.Thread(target=draw_in_numpy)
    other.start()
    fill(rng, ours)
    other.join()
    expected = np.random.default_rng(9).random(800_000)
    assert np.array_equal(np.sort(np.concatenate([ours, *theirs])), np.sort(expected))
    assert_native(fill)


def test_a_draw_waits_for_the_lock():
    draw = pvjit.jit(lambda rng: rng.random())
    rng, drawn = np.random.default_rng(9), []
    drawn.append(draw(rng))
    waiter = threading.Thread(target=lambda: drawn.append(draw(rng)))
    with rng.bit_generator.lock:
        waiter.start()
        waiter.join(0.2)
        assert len(drawn) == 1
    waiter.join()
    assert drawn == np.random.default_rng(9).random(2).tolist()
    assert_native(draw)
