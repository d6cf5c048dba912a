"""Numba's typed containers, which here are plain ones."""

from typing import Any


class List:
    def __new__(cls, *items: Any) -> Any:
        return list(*items)

    @staticmethod
    def empty_list(item_type: Any, allocated: int = 0) -> list[Any]:
        return []


class Dict:
    def __new__(cls, *items: Any) -> Any:
        return dict(*items)

    @staticmethod
    def empty(key_type: Any, value_type: Any, n_keys: int = 0) -> dict[Any, Any]:
        return {}
