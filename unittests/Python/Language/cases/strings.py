"""Text and bytes: code points, slicing, formatting and conversions."""

import math
from itertools import product

INF = math.inf
NAN = math.nan


def attempt(fn, /, *args, **kwargs):
    """The call's result, or the type name and message of what it raised."""
    try:
        return fn(*args, **kwargs)
    except Exception as exc:
        return "raised", type(exc).__name__, str(exc)


def each(fn, calls):
    """The outcome of one call for every tuple of arguments, in order."""
    return [attempt(fn, *args) for args in calls]


TEXTS = ("", "plain", "caf\xe9", "\u4e00\u4e8cx", "a\U0001f600b\U00010348", "\ud800\0z")


def code_points(s):
    return len(s), [ord(c) for c in s], s[::-1], s[-1]


def case_text_of_every_width(jit):
    """Length, iteration and indexing count code points, lone surrogates included."""
    return each(jit(code_points), [(s,) for s in TEXTS])


def narrow_piece(s, table):
    piece = s[:2]
    return piece == "ab", table.get(piece), piece.isascii(), hash(piece) == hash("ab")


def case_slice_of_wide_text_equals_narrow_text(jit):
    """An ASCII slice of a wide string compares and hashes like any other."""
    return each(jit(narrow_piece), [("ab" + tail, {"ab": 1}) for tail in TEXTS])


def piece(s, start, stop, step):
    return s[start:stop:step]


def case_slice_bounds_are_clamped(jit):
    """Slice bounds of any size are clamped; a zero step raises."""
    return each(
        jit(piece),
        product(["ab\U0001f600def"], (None, -2, 2**70), (None, 1, -99), (None, -1, 2, 0)),
    )


def formats(x):
    return f"{x}|{x!r}|{x:8.3f}|{x:+.2e}|{x:g}|{x:,}|{x=}"


def case_number_formatting(jit):
    """Numbers format with the shortest repr and correct rounding."""
    return each(
        jit(formats),
        [(x,) for x in (0.1 + 0.2, -0.0, 1e16, 1e-5, 2.0005, INF, NAN, 10**20, True, None)],
    )


def percent(template, value):
    return template % value


def case_percent_formatting(jit):
    """% is formatting for text and bytes, and modulo for numbers."""
    return each(
        jit(percent),
        [
            ("%5.1f%%", 2.25),
            ("%d", 3.9),
            ("%s", (1, 2)),
            ("%s", ((1, 2),)),
            ("%x", -255),
            ("%d", "x"),
            (b"%03d", 7),
            (7, 4),
        ],
    )


def casing(s):
    return s.upper(), s.lower(), s.title(), s.casefold(), s.isdigit(), s.isdecimal()


def case_case_mapping_changes_length(jit):
    """Case mapping can lengthen text and depends on position."""
    return each(
        jit(casing),
        [
            (s,)
            for s in (
                "stra\xdfe",
                "\u0130x",
                "\u039f\u0394\u039f\u03a3",
                "\ufb01n",
                "\xb2",
                "\u0663",
                "\xff",
            )
        ],
    )


def parse_int(s):
    return int(s)


def parse_float(s):
    return float(s)


def case_parsing_numbers(jit):
    """int() and float() accept spaces, underscores and other scripts' digits."""
    calls = [
        (s,)
        for s in (
            " -1_000\n",
            "\u0661\u0662",
            "1__0",
            "",
            "0x1f",
            "9" * 25,
            "1e400",
            "-nan",
            "2.2250738585072011e-308",
        )
    ]
    return each(jit(parse_int), calls), each(jit(parse_float), calls)


def splitting(s, sep):
    return s.split(sep), s.rsplit(sep, 1), s.strip(sep), s.splitlines()


def case_split_and_strip(jit):
    """Splitting on None, on a separator and on line ends all differ."""
    return each(
        jit(splitting),
        [
            (" a\xa0b\x1c c\u2028", None),
            (",a,,b,", ","),
            ("", ","),
            ("", None),
            ("ab", ""),
            (b" a\x1cb\r\nc", None),
        ],
    )


def build(parts):
    s = ""
    history = []
    for p in parts:
        s += p
        history.append(s)
    return s, history


def case_concatenation_leaves_earlier_values_alone(jit):
    """+= on text does not alter other references, even as the width grows."""
    return each(jit(build), [(TEXTS,), (["a", "b", 3],), (["a", b"b"],)])


def add_to_bytes(buf, k):
    for i in range(len(buf)):
        buf[i] += k


def case_byte_stores_are_range_checked(jit):
    """A bytearray refuses 256 after taking earlier stores; bytes refuses all."""
    buf = bytearray([1, 2, 250, 4])
    return each(jit(add_to_bytes), [(buf, 3), (buf, 3), (b"ab", 1), (memoryview(buf), -6)]), bytes(
        buf
    )


def round_trip(s, codec, errors):
    data = s.encode(codec, errors)
    return data, data.decode(codec, errors)


def case_encoding_errors(jit):
    """Encoding reports the offending position or applies the error handler."""
    return each(
        jit(round_trip),
        product(TEXTS[2:], ("utf-8", "ascii", "utf-16-le"), ("strict", "replace")),
    )


def search(s, sub):
    return (
        s.find(sub),
        s.rfind(sub),
        s.count(sub),
        sub in s,
        s.replace(sub, "-"),
        s.find(sub, 99),
        s < sub,
    )


def case_searching_for_empty_and_overlapping_text(jit):
    """The empty string is found everywhere in range, and matches do not overlap."""
    return each(
        jit(search),
        [
            ("aaaa", "aa"),
            ("abc", ""),
            ("", ""),
            ("\uffff", "\U00010000"),
            ("a\0b", "\0"),
            ("a", 1),
        ],
    )
