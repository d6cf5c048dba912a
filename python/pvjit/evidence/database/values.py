"""Turns values into strict JSON and back, bit for bit. docs/replay.md has the format."""

import base64
import struct
import sys
import zlib
from typing import Any

from pvjit.evidence.database import library_values
from pvjit.evidence.database.dtypes import UnrecordableError, dtype_name, named_dtype

__all__ = ["UnrecordableError", "decode", "encode"]

# Readers that hold JSON numbers as doubles would round anything larger.
LARGEST_PLAIN_INT = 2**53
ALIGNMENT = 16
TYPES = {each.__name__: each for each in (bool, int, float, complex, str, bytes)}


def new_buffer(size: int) -> Any:
    import numpy as np

    # Never empty, because NumPy does not check strides against an empty buffer.
    return np.zeros(max(size, ALIGNMENT), np.uint8)


def is_part_of_array(scalar: Any) -> bool:
    """A record is a view, through which a function can write."""
    return scalar.dtype.names is not None and scalar.base is not None


class Encoder:
    def __init__(self) -> None:
        self.numpy: Any = sys.modules.get("numpy")
        self.nodes: dict[int, dict[str, Any]] = {}
        self.arrays: list[tuple[Any, dict[str, Any]]] = []
        self.shared = 0
        self.held: list[tuple[Any, ...]] = []

    def node(self, value: Any) -> Any:
        if (earlier := self.nodes.get(id(value))) is not None:
            if "id" not in earlier:
                earlier["id"] = self.shared
                self.shared += 1
            return {"type": "same", "value": earlier["id"]}
        kind = type(value)
        if value is None or kind is bool or (kind is int and abs(value) <= LARGEST_PLAIN_INT):
            return value
        # JSON would join two lone surrogates into one character.
        if kind is str and not any("\ud800" <= each <= "\udfff" for each in value):
            return value
        node: dict[str, Any] = {"type": kind.__name__}
        is_array = self.numpy and kind is self.numpy.ndarray
        if is_array or kind in (list, dict, set, bytearray) or library_values.is_generator(value):
            self.nodes[id(value)] = node
        node.update(self.array(value, node) if is_array else self.contents(value))
        # Register immutable containers last: a decoder cannot refer to one until it has its items.
        if kind in (tuple, frozenset):
            self.nodes.setdefault(id(value), node)
        return node

    def contents(self, value: Any) -> dict[str, Any]:
        kind = type(value)
        if kind is int:
            return {"value": hex(value)}
        if kind is float:
            return {"value": struct.pack(">d", value).hex()}
        if kind is complex:
            return {"value": struct.pack(">dd", value.real, value.imag).hex()}
        if kind is str:
            return {"value": value.encode("utf-8", "surrogatepass").hex()}
        if kind in (bytes, bytearray):
            return {"value": value.hex()}
        if kind in (tuple, list):
            return {"value": [self.node(item) for item in value]}
        if kind in (set, frozenset):
            # The order of iteration can change from one process to the next.
            return {"value": [self.node(item) for item in sorted(value, key=repr)]}
        if kind is dict:
            return {"value": [[self.node(key), self.node(item)] for key, item in value.items()]}
        if kind in (range, slice):
            return {"value": [self.node(part) for part in (value.start, value.stop, value.step)]}
        if kind is type and value in TYPES.values():
            return {"value": value.__name__}
        if taken := library_values.take_apart(value):
            return {"type": taken[0], "value": [self.node(part) for part in self.hold(taken[1])]}
        return self.numpy_contents(value)

    def hold(self, parts: tuple[Any, ...]) -> tuple[Any, ...]:
        """Values are known by their ids, so none may die while others are being encoded."""
        self.held.append(parts)
        return parts

    def numpy_contents(self, value: Any) -> dict[str, Any]:
        if np := self.numpy:
            if (
                isinstance(value, np.generic)
                and type(value) is value.dtype.type
                and not is_part_of_array(value)
            ):
                bits = value.tobytes().hex()
                return {
                    "type": "scalar",
                    "dtype": dtype_name(np.asarray(value).dtype),
                    "value": bits,
                }
            if isinstance(value, np.dtype):
                return {"type": "dtype", "value": dtype_name(value)}
            if type(value) is type and value in np.sctypeDict.values():
                return {"type": "scalar_type", "value": dtype_name(np.dtype(value))}
        raise UnrecordableError(f"a value of type {type(value).__qualname__} cannot be recorded")

    def array(self, array: Any, node: dict[str, Any]) -> dict[str, Any]:
        self.arrays.append((array, node))
        return {
            "dtype": dtype_name(array.dtype),
            "shape": list(array.shape),
            "strides": list(array.strides),
            "writable": array.flags.writeable,
        }

    def buffers(self) -> list[dict[str, Any]]:
        """One for each run of arrays whose extents overlap. What lies between elements is zeros."""
        groups: list[list[tuple[Any, dict[str, Any]]]] = []
        extents: list[list[int]] = []
        for array, node in sorted(self.arrays, key=lambda each: self.extent(each[0])):
            low, high = self.extent(array)
            if not groups or low >= extents[-1][1]:
                groups.append([])
                extents.append([low - low % ALIGNMENT, high])
            groups[-1].append((array, node))
            extents[-1][1] = max(extents[-1][1], high)
        buffers = []
        for index, (group, (low, high)) in enumerate(zip(groups, extents, strict=True)):
            memory = new_buffer(high - low)
            for array, node in group:
                offset = array.__array_interface__["data"][0] - low
                node.update(buffer=index, offset=offset)
                view = self.numpy.ndarray(array.shape, array.dtype, memory, offset, array.strides)
                view[...] = array
            packed = base64.b64encode(zlib.compress(memory, 1)).decode()
            buffers.append({"size": len(memory), "data": packed})
        return buffers

    def extent(self, array: Any) -> tuple[int, int]:
        start = array.__array_interface__["data"][0]
        return self.numpy.lib.array_utils.byte_bounds(array) if array.size else (start, start)


class Decoder:
    def __init__(self, buffers: list[dict[str, Any]]) -> None:
        self.shared: dict[int, Any] = {}
        self.buffers = [self.buffer(each["size"], each["data"]) for each in buffers]

    @staticmethod
    def buffer(size: int, data: str) -> Any:
        content = zlib.decompress(base64.b64decode(data, validate=True))
        if len(content) != size:
            raise ValueError(f"a buffer has {len(content)} bytes instead of {size}")
        memory = new_buffer(size)
        memory.data[:size] = content
        return memory

    def keep(self, node: dict[str, Any], value: Any) -> Any:
        if "id" in node:
            self.shared[node["id"]] = value
        return value

    def items(self, nodes: Any) -> list[Any]:
        if not isinstance(nodes, list):
            raise ValueError("a list of values was expected")
        return [self.value(node) for node in nodes]

    def value(self, node: Any) -> Any:
        match node:
            case None | int() | str():
                return node
            case {"type": "same", "value": int(number)}:
                return self.shared[number]
            case {"type": "int", "value": str(text)}:
                return int(text, 16)
            case {"type": "float", "value": str(text)}:
                return struct.unpack(">d", bytes.fromhex(text))[0]
            case {"type": "complex", "value": str(text)}:
                return complex(*struct.unpack(">dd", bytes.fromhex(text)))
            case {"type": "str", "value": str(text)}:
                return bytes.fromhex(text).decode("utf-8", "surrogatepass")
            case {"type": "bytes", "value": str(text)}:
                return bytes.fromhex(text)
            case {"type": "bytearray", "value": str(text)}:
                return self.keep(node, bytearray.fromhex(text))
            case {"type": "type", "value": str(name)}:
                return TYPES[name]
            case {"type": "range" | "slice" as kind, "value": parts}:
                return (range if kind == "range" else slice)(*self.items(parts))
            case {"type": "tuple" | "frozenset" as kind, "value": parts}:
                return self.keep(node, (tuple if kind == "tuple" else frozenset)(self.items(parts)))
            case {"type": "set", "value": parts}:
                return self.keep(node, set(self.items(parts)))
            case {"type": "list", "value": parts}:
                items = self.keep(node, [])
                items.extend(self.items(parts))
                return items
            case {"type": "dict", "value": list(pairs)}:
                entries = self.keep(node, {})
                entries.update(map(self.items, pairs))
                return entries
            case {"type": str(kind), "value": parts} if kind in library_values.KINDS:
                return self.keep(node, library_values.put_together(kind, self.items(parts)))
        return self.numpy_value(node)

    def numpy_value(self, node: Any) -> Any:
        match node:
            case {"type": "dtype", "value": name}:
                return named_dtype(name)
            case {"type": "scalar_type", "value": name}:
                return named_dtype(name).type
            case {"type": "scalar", "dtype": name, "value": str(text)}:
                import numpy as np

                (scalar,) = np.frombuffer(bytearray.fromhex(text), named_dtype(name))
                return scalar
            case {"type": "ndarray", "offset": int(offset)} if offset >= 0:
                import numpy as np

                dtype, memory = named_dtype(node["dtype"]), self.buffers[node["buffer"]]
                array = np.ndarray(node["shape"], dtype, memory, offset, node["strides"])
                array.flags.writeable = node["writable"]
                return self.keep(node, array)
        raise ValueError(f"{node!r:.60} is not a value")


def encode(value: tuple[Any, ...]) -> dict[str, Any]:
    """The values are encoded together, so that what they share stays shared."""
    encoder = Encoder()
    try:
        nodes = [encoder.node(each) for each in value]
    except RecursionError:
        raise UnrecordableError("a value is nested too deeply to be recorded") from None
    return {"values": nodes, "buffers": encoder.buffers()}


def decode(data: Any) -> tuple[Any, ...]:
    """Makes new objects at each call. Raises ValueError if the data is damaged."""
    try:
        return tuple(Decoder(data["buffers"]).items(data["values"]))
    except KeyError as error:
        raise ValueError(f"{error} is missing") from None
    except (
        IndexError,
        TypeError,
        OverflowError,
        RecursionError,
        struct.error,
        zlib.error,
    ) as error:
        raise ValueError(str(error)) from None
