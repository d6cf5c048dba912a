"""Families on objects, which are compiled well only once their sites have been watched."""

import contextlib
import copy
import itertools
import random
from collections.abc import Callable, Iterator
from typing import Any

from pvjit.evidence.database.family import Arguments, Case, Family, Variant, label_of, source_of
from pvjit.evidence.database.object_values import VALUES

# Several times what `_eager` needs, even if each call makes only one observation.
WARMING_CALLS = 80


def family(group: str, name: str, spellings: dict[str, str], prelude: str = "") -> Family:
    """Each spelling has its signatures, as in `ints index, str index`. Each signature is a variant
    of its own, because a site specialises for only a few classes."""
    variants: list[Variant] = []
    for code, signatures in spellings.items():
        for kinds in (tuple(each.split()) for each in signatures.split(",")):

            def cases(kinds: tuple[str, ...] = kinds) -> Iterator[Case]:
                return map(Case, itertools.product(*(VALUES[kind] for kind in kinds)))

            # The coverage page measures the first, and `explain` notes what is slow only in loops.
            source = prelude + source_of(code, kinds, in_loop=not variants)
            variants.append(Variant(source, cases, kinds, label=label_of(code), speculates=True))
    return Family(name, group, variants)


def collected(iterable: str) -> str:
    return f"r = []\nfor x in {iterable}:\n    r.append(x)"


def unshared(value: Any) -> Any:
    """A copy whose numbers and strings are new too. Only a number with one reference is overwritten
    in place, and only keys that are not the same object are compared."""
    if type(value) in (int, float):
        return value * 1
    if type(value) is str:
        return "".join(list(value))
    if type(value) in (list, tuple):
        return type(value)(map(unshared, value))
    if type(value) is dict:
        # A lookup must probe past a deleted entry, which no way of copying a dict keeps.
        deleted = "deleted" if all(type(key) is str for key in value) else 2**20
        table = {deleted: None} | {key: unshared(each) for key, each in value.items()}
        del table[deleted]
        return table
    return copy.copy(value)


def warm_up(jitted: Callable[..., Any], variant: Variant) -> None:
    """On the cases that return, so that those that raise meet code which does not expect them."""
    function = variant.function()
    returning: list[Arguments] = []
    for case in variant.cases():
        with contextlib.suppress(Exception):
            function(*unshared(case.arguments))
            returning.append(case.arguments)
    # The first few calls decide what is speculated on, so they should be a fair sample.
    random.Random(0).shuffle(returning)
    for arguments in itertools.islice(itertools.cycle(returning), WARMING_CALLS):
        # If compiled code raises here, the replay that follows reports it.
        with contextlib.suppress(Exception):
            jitted(*unshared(arguments))
