"""Turns dtypes into JSON and back."""

import re
from typing import Any

# No objects: the bytes of these, and of records of them, are all there is to them.
KINDS = "biufcmMSU"
# NumPy would parse a name with a count or a comma as Python.
NAME = re.compile(r"[<>|]?[a-zA-Z]\w*(\[\w+\])?")


class UnrecordableError(Exception):
    """The value has no exact form in JSON."""


def dtype_name(dtype: Any) -> Any:
    if dtype.names and len(dtype.fields) == len(dtype.names) and dtype.type.__name__ == "void":
        fields = [(name, *dtype.fields[name]) for name in dtype.names]
        return {
            "fields": [
                [name, dtype_name(own.base), list(own.shape), offset]
                for name, own, offset in fields
            ],
            "size": dtype.itemsize,
            "aligned": dtype.isalignedstruct,
        }
    if dtype.kind not in KINDS:
        raise UnrecordableError(f"the dtype {dtype} cannot be recorded")
    # `long long` has the same `str` as `long`, but scalars of another type.
    return str(dtype.str[0] + dtype.char if dtype.char in "qQ" else dtype.str)


def named_dtype(name: Any) -> Any:
    import numpy as np

    match name:
        case {"fields": list(fields), "size": int(size), "aligned": bool(is_aligned)}:
            layout: Any = {
                "names": [each[0] for each in fields],
                "formats": [(named_dtype(each[1]), tuple(each[2])) for each in fields],
                "offsets": [each[3] for each in fields],
                "itemsize": size,
            }
            return np.dtype(layout, align=is_aligned)
        case str() if NAME.fullmatch(name) and np.dtype(name).kind in KINDS:
            return np.dtype(name)
    raise ValueError(f"{name!r} is not a recordable dtype")
