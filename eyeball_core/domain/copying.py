"""Copies a value exactly as JSON would hold it, or refuses it."""

from collections.abc import Mapping, Sized
from functools import reduce
from itertools import islice, repeat
from math import isfinite
from operator import iadd, itemgetter
from typing import Any

from eyeball_core.domain.collector import collector_paused
from eyeball_core.domain.values import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_INTEGER,
    MAX_VALUES,
    Convert,
    FrozenDict,
    FrozenList,
    Json,
    NotJson,
    Oversize,
)

_SMALL = 2**29
_SCALARS = frozenset({str, int, float, bool, type(None)})
_LONG = 24
_SPARSEST = 4
_CONVERTED_AT_ONCE = 64


def plain(value: object, convert: Convert | None = None) -> Json:
    """A deep, editable copy. Raises NotJson for anything that JSON would alter."""
    return _Copier(convert).one(value, MAX_DEPTH)


def freeze(value: object, convert: Convert | None = None) -> Json:
    """Like `plain`, but immutable."""
    if type(value) is FrozenDict or type(value) is FrozenList:
        return value
    return _Freezer(convert).one(value, MAX_DEPTH)


class _Copier:
    """Checks and copies one value.

    A long list is taken a column at a time, since `map`, `sum` and `set` loop in C. That cannot
    say where a fault is, so after a fault the list is taken again, an item at a time.
    """

    _dict: type = dict
    _list: type = list

    def __init__(self, convert: Convert | None) -> None:
        self._convert = convert
        self._values_left = MAX_VALUES
        self._bytes_left = MAX_BYTES
        self._by_columns = True

    def one(self, value: Any, depth: int) -> Json:
        kind = type(value)
        named = kind is dict or kind is FrozenDict
        if not (named or kind is list or kind is FrozenList):
            if kind not in _SCALARS:
                return self.one(_builtin(value, self._convert), depth)
            if kind is not bool and value is not None:
                self._check_scalars(kind, [value])
            return value
        copy, size = value.copy(), 0
        self._values_left -= len(copy)
        if depth == 0 or self._values_left < 0:
            raise self._too_much()
        for name in copy if named else ():
            if type(name) is not str or not name.isascii():
                copy = {_name(name): item for name, item in copy.items()}
                size = sum(map(len, copy))
                break
            size += len(name)
        if len(copy) >= _LONG and (items := self._as_a_column(copy, depth - 1)):
            copy = dict(zip(copy, items, strict=True)) if named else items
        else:
            for place, item in copy.items() if named else enumerate(copy):
                kind = type(item)  # The commonest leaves are settled here, without a call.
                if kind is str and item.isascii():
                    size += len(item)
                elif kind is bool or item is None:
                    continue
                elif kind is not int or not -_SMALL < item < _SMALL:
                    try:
                        copy[place] = self.one(item, depth - 1)
                    except NotJson as error:
                        error.path.insert(0, place)
                        raise
        self._spend(size)
        if self._dict is dict:
            return copy
        return FrozenDict(copy) if named else FrozenList(copy)

    def _as_a_column(self, container: Any, depth: int) -> list[Any] | None:
        """Copies of its items, or None if they have to be taken one at a time."""
        if not self._by_columns:
            return None
        left = self._values_left, self._bytes_left
        items = list(container.values()) if type(container) is dict else container
        try:
            with collector_paused():
                return self._column(items, depth)
        except NotJson:
            self._values_left, self._bytes_left = left
            self._by_columns = False
            return None

    def _column(self, items: list[Any], depth: int) -> list[Any]:
        """Their copies. It is the same list if they are all scalars, which need no copy."""
        kinds = set(map(type, items))
        if len(kinds) == 1:
            return self._of_one_kind(kinds.pop(), items, depth)
        by_kind: dict[type, list[Any]] = {kind: [] for kind in kinds}
        for item in items:
            by_kind[type(item)].append(item)
        copies = {kind: iter(self._of_one_kind(kind, by_kind[kind], depth)) for kind in kinds}
        return items if kinds <= _SCALARS else [next(copies[type(item)]) for item in items]

    def _of_one_kind(self, kind: type, items: list[Any], depth: int) -> list[Any]:
        if kind in _SCALARS:
            self._check_scalars(kind, items)
            return items
        if kind is dict or kind is FrozenDict:
            return self._records(items, depth)
        if kind is list or kind is FrozenList or kind is tuple:
            return self._lists(items, depth)
        if issubclass(kind, Sized):
            return [self.one(item, depth) for item in items]
        # Converting makes copies that are not counted yet, so only a few are made at once.
        copies = []
        for start in range(0, len(items), _CONVERTED_AT_ONCE):
            some = items[start : start + _CONVERTED_AT_ONCE]
            copies += self._column([_builtin(item, self._convert) for item in some], depth)
        return copies

    def _lists(self, items: list[Any], depth: int) -> list[Any]:
        self._enter(sum(map(len, items)), depth)
        inner: list[Any] = reduce(iadd, items, [])
        if (copies := self._column(inner, depth - 1)) is inner:
            return list(map(self._list, items))
        remaining = iter(copies)
        return [self._list(islice(remaining, len(item))) for item in items]

    def _records(self, items: list[dict[Any, Any]], depth: int) -> list[Any]:
        self._enter(members := sum(map(len, items)), depth)
        names = set[Any]().union(*items)
        is_a_table = len(items) >= _LONG and len(names) * len(items) <= _SPARSEST * members
        if not is_a_table or not all(type(name) is str for name in names):
            self._values_left += members
            return [self.one(item, depth) for item in items]
        copies: list[Any] = list(map(dict.copy if self._dict is dict else FrozenDict, items))
        is_full = len(names) * len(items) == members
        for name in names:
            rows = copies if is_full else [row for row in copies if name in row]
            self._spend(len(_name(name)) * len(rows))
            column = list(map(itemgetter(name), rows))
            if (copied := self._column(column, depth - 1)) is not column:
                list(map(dict.__setitem__, rows, repeat(name), copied))
        return copies

    def _check_scalars(self, kind: type, items: list[Any]) -> None:
        if kind is str:
            self._spend(sum(map(len, items)))
            if not (text := "".join(items)).isascii():
                _check_text(text)
        elif kind is float:
            if not all(map(isfinite, items)):
                raise NotJson("is not a finite number")
        elif kind is int and (largest := max(max(items), -min(items))) >= _SMALL:
            if largest >= MAX_INTEGER:
                raise NotJson("has more than 1,000 digits")
            self._spend(sum(map(int.bit_length, items)) // 4)

    def _enter(self, items: int, depth: int) -> None:
        self._values_left -= items
        if depth == 0 or self._values_left < 0:
            raise self._too_much()

    def _too_much(self) -> NotJson:
        if self._values_left < 0:
            return NotJson(f"is past the limit of {MAX_VALUES:,} values")
        return NotJson(f"is nested more than {MAX_DEPTH} deep")

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise Oversize(f"makes it larger than {MAX_BYTES:,} bytes")


class _Freezer(_Copier):
    _dict = FrozenDict
    _list = FrozenList


def _builtin(value: object, convert: Convert | None) -> object:
    if convert and type(converted := convert(value)) is not type(value):
        return converted
    match value:
        case str():
            return str.__str__(value)
        case int():
            return int.__int__(value)
        case float():
            return float.__float__(value)
        case Mapping():
            return dict(value)
        case list() | tuple():
            return list(value)
    raise NotJson(f"is of type {type(value).__name__}, which is not JSON")


def _name(name: object) -> str:
    if not isinstance(name, str):
        raise NotJson("has a key that is not a string")
    _check_text(name)
    return str.__str__(name)


def _check_text(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise NotJson("holds a lone surrogate, which is not text") from None
