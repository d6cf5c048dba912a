"""The families of builtins and methods on strings. Their operators are with the containers'."""

from collections.abc import Iterator

from pvjit.evidence.database.family import Family
from pvjit.evidence.database.object_family import family

TEXTS = "str, unicode"
SEARCHES = "str needle, unicode needle"


def strings() -> Iterator[Family]:
    table = {
        "ord": {"ord(a)": f"{TEXTS}, bytes", "ord(a[b])": "unicode small"},
        "chr": {"chr(a)": "code, bool"},
        "str": {"str(a)": "int, float, bool, big, unicode, mixed"},
        "int(str)": {"int(a)": "numeral, str"},
        "float(str)": {"float(a)": "numeral, str"},
        "bytes.decode": {"a.decode()": "bytes, bytearray", "a.decode('ascii', 'replace')": "bytes"},
        "str.splitlines": {"a.splitlines()": TEXTS, "a.splitlines(b)": "str bool"},
        "str.replace": {
            "a.replace(b, c)": "str needle needle, unicode needle needle",
            "a.replace(b, 'xy', c)": "str needle small",
        },
        "str.join": {
            "a.join(b)": "needle strs, needle unicode",
            "a.join(map(str, b))": "str tuple",
        },
    }
    for name in (
        "lower",
        "upper",
        "isdigit",
        "isalpha",
        "isalnum",
        "isspace",
        "isupper",
        "islower",
    ):
        table[f"str.{name}"] = {f"a.{name}()": TEXTS}
    for name in ("split", "rsplit"):
        table[f"str.{name}"] = {
            f"a.{name}()": TEXTS,
            f"a.{name}(b)": SEARCHES,
            f"a.{name}(b, c), a.{name}(None, maxsplit=c)": "str needle small",
        }
    for name in ("strip", "lstrip", "rstrip"):
        table[f"str.{name}"] = {f"a.{name}()": TEXTS, f"a.{name}(b)": SEARCHES}
    for name in ("partition", "rpartition"):
        table[f"str.{name}"] = {f"a.{name}(b)": SEARCHES}
    for name in ("startswith", "endswith", "find", "rfind", "count"):
        table[f"str.{name}"] = {
            f"a.{name}(b)": SEARCHES,
            f"a.{name}(b, c), a.{name}(b, 1, c)": "str needle index",
        }
    for name in ("startswith", "endswith"):
        table[f"str.{name}"][f"a.{name}((b, 'c'))"] = "str needle"
    for name, spellings in table.items():
        yield family("strings", name, spellings)
