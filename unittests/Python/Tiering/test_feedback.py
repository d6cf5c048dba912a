"""What sites learn, what happens when they were wrong, and the constructs that must compile."""

import pvjit
import pytest
from speculation import agree, assert_settled, check_surprises, name_of, warmed
from support import assert_native

TOTAL = 0


def add_up(items):
    total = 0
    for item in items:
        total += item * 2
    return total


class Odd(int):
    def __mul__(self, other):
        return 1


@pytest.mark.parametrize(
    "late", [2.5, True, 2**62, 2**200, Odd(5), None], ids=lambda late: repr(late)[:8]
)
def test_an_element_of_another_class_in_mid_loop(late):
    check_surprises(add_up, lambda: ([*range(60)],), lambda: ([*range(30), late, 7],))


def test_a_hot_function_is_compiled_again_with_no_option():
    jitted, items = pvjit.jit(add_up), [0.5] * 20_000
    jitted(items[:3])
    first = jitted.stats()["compilations"]
    # The compiler works in the background, so the count of calls cannot be known.
    for _ in range(20_000):
        assert jitted(items) == 20_000
        if jitted.stats()["compilations"] > first and "Guards of" in jitted.explain():
            break
    assert jitted.stats()["compilations"] > first
    assert_settled(jitted, lambda: jitted(items))


def test_a_generator_that_only_c_resumes_is_compiled():
    def squares(count):
        for number in range(count):
            yield number * number

    def total(counts):
        return [sum(filter(None, squares(count))) for count in map(int, counts)]

    assert pvjit.jit(total)(["5000"]) == [sum(n * n for n in range(5000))]
    assert pvjit._native.has_baseline_code(squares.__code__)


def test_a_cold_function_is_compiled_once():
    jitted = pvjit.jit(add_up)
    agree(jitted, add_up, lambda: ([0.5, 1.5],), 20)
    assert_native(jitted)
    assert jitted.stats()["compilations"] == 1


def test_a_site_that_was_wrong_learns_the_new_class():
    jitted = warmed(add_up, lambda: ([1] * 60,))
    before = jitted.stats()["compilations"]
    agree(jitted, add_up, lambda: ([1, 0.5] * 30,), 40)
    assert jitted.stats()["compilations"] > before
    assert_settled(jitted, lambda: jitted([0.5, 1] * 30))


def shape(number):
    namespace = {}
    exec(f"def area(self): return self.side * {number}", namespace)
    made = type(f"Shape{number}", (), {"area": namespace["area"], "__repr__": lambda _: "shape"})()
    made.side = number + 0.5
    return made


def areas(shapes):
    total = 0
    for each in shapes:
        total += each.area() + each.side
    return total


@pytest.mark.parametrize("classes", [1, 2, 4, 5, 12])
def test_a_site_with_any_number_of_classes_does_not_exit(classes):
    shapes = [shape(number) for number in range(classes)] * (60 // classes)
    warmed(areas, lambda: (shapes,))


def test_classes_that_keep_coming_cause_a_bounded_number_of_compilations():
    jitted = pvjit.jit(areas, _eager=True)
    for number in range(60):
        shapes = [shape(number)] * 40
        agree(jitted, areas, lambda: (shapes,), 3)
    assert jitted.stats()["compilations"] <= 25
    assert_settled(jitted, lambda: jitted([shape(99)] * 40))


def rare_branch(n, rare):
    seen, total = [], 0.5
    for i in range(n):
        pair = (i, total)
        if i == rare:
            seen.append(pair)
            total = "text" if i % 2 else 2**70
        total += 1
    return total, seen


def test_a_branch_that_was_never_taken():
    check_surprises(rare_branch, lambda: (60, -1), lambda: (60, 40), lambda: (60, 41))


def apply_each(functions):
    total = 0
    for i, function in enumerate(functions):
        total += function(i)
    return total


def adder(by):
    return lambda x: x + by


def test_another_target_or_result_of_a_call():
    usual = [adder(1)] * 40
    others = [adder(2), adder(0.5), abs, lambda x: -x, (3).__mul__, lambda: 0]
    makers = [lambda each=each: ([*usual, each],) for each in others]
    check_surprises(apply_each, lambda: (usual,), *makers)


def comprehensions(n):
    rows = [[i * j for j in range(3) if j != i] for i in range(n)]
    last = [(kept := row[-1]) for row in rows]
    return {i % 7: row for i, row in enumerate(rows)}, {x % 5 for x in last}, kept


def closures(n):
    count = 0

    def bump(by=1):
        nonlocal count
        count += by
        return count

    late = [lambda: i for i in range(3)]
    return [count + bump(i) + count + late[i % 3]() for i in range(n)], count


def global_total(n):
    global TOTAL
    TOTAL = 0
    for i in range(n):
        TOTAL += i
    return TOTAL


def spread(first, *rest, scale=1, **named):
    return first * scale, rest, named


def stars(n):
    out, named = [], {"scale": 2}
    for i in range(n):
        first, *middle, last = i, *range(i % 3), i + 1
        out.append(spread(*middle, first, last, **named, other=i))
    return out


def formatted(n):
    return [f"{i}:{i / 3:.2f} {str(i)!r:>{i % 7}} {i=} {'é'!a}" for i in range(n)]


class Span:
    __match_args__ = ("low", "high")

    def __init__(self, low, high):
        self.low, self.high = low, high


def matching(n):
    out = []
    for i in range(n):
        match (i, [i, 1, 2], {"k": i, "z": 0}, Span(i % 4, i), "text", None)[i % 6]:
            case int(x) if x % 4:
                out.append(x)
            case [head, *tail]:
                out.append((tail, head))
            case {"k": x, **rest}:
                out.append((x, rest))
            case Span(1, high=x) | Span(x, _):
                out.append(-x)
            case "text" | None as x:
                out.append(x)
            case _:
                out.append("other")
    return out


def imports(n):
    total = 0
    for i in range(n):
        import os.path
        from math import isqrt as root

        total += root(i) + len(os.path.sep)
    return total


def nested_classes(n):
    out = []
    for i in range(n):

        class Local(Span):
            width = i

            def __init__(self):
                super().__init__(n, self.width)

        out.append((Local().high, Local.__qualname__))
    return out


@pytest.mark.parametrize(
    "function",
    [comprehensions, closures, global_total, stars, formatted, matching, imports, nested_classes],
    ids=name_of,
)
def test_a_construct_stays_native(function):
    warmed(function)


def tally_words(words, rounds):
    """Too large for a first version."""
    counts, longest = {}, ""
    for _ in range(rounds):
        for word in words:
            key = word.strip().lower() if isinstance(word, str) else str(word)
            counts[key] = counts.get(key, 0) + len(key)
            if len(key) > len(longest) and not key.isdigit():
                longest = key
            first, _, rest = key.partition("-")
            counts[first] = max(counts.get(first, 0), len(rest), len(first[1:] + rest[:1]))
            counts[rest] = min(counts.get(rest, 0), len(rest[1:] + first[:1]), len(longest))
            for part in first, rest, key:
                if part and part[0].isalpha() and part[-1] != part[0]:
                    counts[part[0]] = counts.get(part[0], 0) + ord(part[-1]) % len(part)
                    counts[part[-1]] = counts.get(part[-1], 0) + ord(part[0]) // len(part)
    return counts, longest


def test_a_large_function_on_objects_starts_in_the_baseline():
    jitted = pvjit.jit(tally_words)
    agree(jitted, tally_words, lambda: ([" One", "two-three", "4"], 6000), 2)
    assert_native(jitted)
    assert jitted.report()["status"] == "COMPILED_FULL"
    assert "Guards of" not in jitted.explain()
