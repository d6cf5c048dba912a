"""A frame that outlives its call keeps its variables, as long as CPython's would."""

import contextlib
import sys
import traceback

import pvjit
import pytest
from speculation import agree, check_forced_exits, name_of, warmed
from support import assert_native
from test_lifetimes import Noisy


def fail():
    raise KeyError("inner")


def raised_again_by_with(kept):
    local = Noisy("local")
    with contextlib.nullcontext():
        fail()


def raised_again_by_finally(kept):
    local = Noisy("replaced")
    try:
        fail()
    finally:
        local = Noisy("last")


def replaced_by_another(kept):
    local = Noisy("local")
    try:
        fail()
    except KeyError as error:
        kept.append(error)
    raise KeyError("outer")


def kept_and_returned(kept):
    local = Noisy("replaced")
    try:
        fail()
    except KeyError as error:
        kept.append(error)
    local, other = Noisy("last"), Noisy("other")


def not_kept(kept):
    local = Noisy("local")
    with contextlib.suppress(KeyError):
        fail()


def kept_by_a_callee(kept):
    local = Noisy("caller")
    kept_and_returned(kept)
    local = Noisy("caller's last")


def kept_by_interpreted_code(kept):
    local = Noisy("caller")
    list(map(kept_and_returned, [kept]))


def kept_late_in_a_loop(kept):
    local = Noisy("local")
    for turn in range(3):
        if turn == 2:
            return
        kept_and_returned(kept)


def kept_in_a_recursion(kept, depth=3):
    local = Noisy(depth)
    if depth == 0:
        kept_and_returned(kept)
    else:
        kept_in_a_recursion(kept, depth - 1)


def in_a_cell(kept):
    local = Noisy("cell")
    try:
        fail()
    except KeyError as error:
        kept.append(error)
    print((lambda: local.name)())


def cleared(kept):
    kept_and_returned(kept)
    traceback.clear_frames(kept[0].__traceback__)
    print("cleared")


def failed_import(kept):
    local = Noisy("local")
    from sys import nothing_of_the_kind  # noqa: F401


def import_after_a_catch(kept):
    try:
        fail()
    except KeyError as error:
        kept.append(error)
    import math  # noqa: F401

    local = Noisy("local")


def catching_generator(kept):
    local = Noisy("replaced")
    try:
        fail()
    except KeyError as error:
        kept.append(error)
    yield 1
    local = Noisy("last")
    yield 2


def kept_by_a_generator(kept):
    local = Noisy("consumer")
    print(list(catching_generator(kept)))


def catching_at_the_end(kept):
    local = Noisy("local")
    yield 1
    kept_and_returned(kept)


def kept_at_a_generators_end(kept):
    local = Noisy("consumer")
    print(list(catching_at_the_end(kept)))


def keeping_its_caller(kept):
    try:
        fail()
    except KeyError as error:
        kept.append(error)


def fusable(kept):
    local = Noisy("replaced")
    for turn in range(3):
        yield turn
        if turn == 1:
            keeping_its_caller(kept)
        local = Noisy(turn)


def inlined_into_a_loop(kept):
    local = Noisy("consumer")
    for item in fusable(kept):
        print(item)


def inlined_and_left_early(kept):
    local = Noisy("consumer")
    for item in fusable(kept):
        if item == 2:
            break
        print(item)


def inlined_twice_over(kept):
    local = Noisy("consumer")
    for item in (each + 1 for each in fusable(kept)):
        print(item)


def inlined_into_a_builtin(kept):
    local = Noisy("consumer")
    print(any(keeping_its_caller(kept) for each in [Noisy("first"), Noisy("second")]))


def with_nothing_to_keep_yet(kept):
    yield keeping_its_caller(kept)
    local = Noisy("late")


def inlined_before_it_has_variables(kept):
    local = Noisy("consumer")
    for item in with_nothing_to_keep_yet(kept):
        print(item)


def held_for_a_while(kept):
    try:
        fail()
    except KeyError:
        import math  # noqa: F401


def caller_of_one_held_for_a_while(kept):
    local = Noisy("caller")
    held_for_a_while(kept)


def watch(subject):
    kept = []
    try:
        subject(kept)
    except (KeyError, ImportError):
        print("handling")
    print("ended")
    # Or the list would be in a cycle, through the frames that have it.
    kept.clear()
    print("let go")


def repeat(subject, n):
    for _ in range(n):
        watch(subject)


SUBJECTS = [
    *(raised_again_by_with, raised_again_by_finally, replaced_by_another, kept_and_returned),
    *(not_kept, kept_by_a_callee, kept_by_interpreted_code, kept_late_in_a_loop),
    *(kept_in_a_recursion, in_a_cell, cleared, failed_import, import_after_a_catch),
    *(kept_by_a_generator, kept_at_a_generators_end, caller_of_one_held_for_a_while),
    *(inlined_into_a_loop, inlined_and_left_early, inlined_twice_over, inlined_into_a_builtin),
    inlined_before_it_has_variables,
]


@pytest.mark.parametrize("subject", SUBJECTS, ids=name_of)
def test_when_its_caller_is_interpreted(subject):
    jitted = pvjit.jit(subject)
    agree(lambda: watch(jitted), lambda: watch(subject), tuple, times=3)
    assert_native(jitted)


@pytest.mark.parametrize("subject", SUBJECTS, ids=name_of)
def test_when_it_is_inlined(subject):
    explained = warmed(repeat, lambda: (subject, 30)).explain()
    assert f"Lines of {subject.__name__} " in explained
    assert (f"Guards of {subject.__name__}:" in explained) == (subject is kept_in_a_recursion)
    # An inlined generator gives way to a real one.
    assert ("only CPython handles" in explained) == subject.__name__.startswith("inlined")


@pytest.mark.parametrize("subject", SUBJECTS, ids=name_of)
def test_wherever_it_exits(subject):
    check_forced_exits(repeat, lambda: (subject, 30))


def catching_and_failing(kept):
    try:
        int("first")
    except ValueError as error:
        kept.append(error)
    int("second")


def test_its_tracebacks_share_one_frame():
    def frames(function):
        kept = []
        with pytest.raises(ValueError, match="second") as raised:
            function(kept)
        frame = kept[0].__traceback__.tb_frame
        return raised.tb.tb_next.tb_frame is frame, frame.f_locals["kept"] is kept

    jitted = pvjit.jit(catching_and_failing)
    assert frames(jitted) == frames(catching_and_failing) == (True, True)
    assert_native(jitted)


def yielding_in_a_handler():
    try:
        fail()
    except KeyError:
        yield sys.exc_info()[0]
    yield from range(5)


def test_a_generator_stays_native_while_its_frame_is_held():
    jitted = pvjit.jit(yielding_in_a_handler)
    assert list(jitted()) == list(yielding_in_a_handler())
    assert jitted._resumptions() == 7
