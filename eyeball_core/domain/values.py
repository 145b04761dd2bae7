"""JSON values: copied exactly or refused, and immutable once recorded."""

from collections.abc import Callable, Iterable, Mapping
from math import isfinite
from typing import Any, NoReturn, TypeAlias

Json: TypeAlias = Any
Convert: TypeAlias = Callable[[Any], Any]
"""Turns a value of some other type into JSON, or returns it as it is."""

MAX_DEPTH = 100
MAX_VALUES = 2_000_000
MAX_BYTES = 16 * 2**20
MAX_INTEGER = 10**1000
_SMALL = 2**29


def _immutable(*_: object, **__: object) -> NoReturn:
    raise TypeError("Recorded values are immutable; copy.deepcopy() gives an editable one.")


class FrozenDict(dict[str, Json]):
    """Compares and serialises as a dict. Copies of it are plain dicts."""

    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _immutable

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class FrozenList(list[Json]):
    """Compares and serialises as a list. Copies of it are plain lists."""

    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _immutable
    append = clear = extend = insert = pop = remove = reverse = sort = _immutable

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class NotJson(ValueError):
    """Says where the trouble is and of what kind, never the value."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.path: list[str | int] = []

    def describe(self, root: str) -> str:
        return f"{path_text(root, self.path[:8])} {self.problem}."


class Oversize(NotJson):
    """Found before encoding, since a value that shares its parts can encode to any size."""


def path_text(root: str, path: Iterable[str | int]) -> str:
    """A key that does not look like a field's name is probably data, and is left out."""
    return root + "".join(
        f"[{step}]" if isinstance(step, int) else f".{step[:60]}" if _is_name(step) else "[key]"
        for step in path
    )


def _is_name(key: str) -> bool:
    return key.replace("-", "_").isidentifier()


def plain(value: object, convert: Convert | None = None) -> Json:
    """A deep, editable copy. Raises NotJson for anything that JSON would alter."""
    return _copy(value, False, convert, MAX_DEPTH, [MAX_VALUES, MAX_BYTES])


def freeze(value: object, convert: Convert | None = None) -> Json:
    """Like `plain`, but immutable."""
    if type(value) is FrozenDict:
        return value
    return _copy(value, True, convert, MAX_DEPTH, [MAX_VALUES, MAX_BYTES])


def _copy(value: Any, frozen: bool, convert: Convert | None, depth: int, room: list[int]) -> Json:
    kind = type(value)
    named = kind is dict or kind is FrozenDict
    if named or kind is list or kind is FrozenList:
        room[0] -= len(value)
        if room[0] < 0:
            raise NotJson(f"is past the limit of {MAX_VALUES:,} values")
        if depth == 0:
            raise NotJson(f"is nested more than {MAX_DEPTH} deep")
        copy = value.copy()
        size = 0
        for name in copy if named else ():
            if type(name) is not str or not name.isascii():
                copy = {_name(name): item for name, item in copy.items()}
                size = sum(map(len, copy))
                break
            size += len(name)
        for place, item in copy.items() if named else enumerate(copy):
            kind = type(item)  # The commonest leaves are settled here, without a call.
            if kind is str and item.isascii():
                size += len(item)
            elif kind is not int or not -_SMALL < item < _SMALL:
                try:
                    copy[place] = _copy(item, frozen, convert, depth - 1, room)
                except NotJson as error:
                    error.path.insert(0, place)
                    raise
        _spend(room, size)
        return (FrozenDict if named else FrozenList)(copy) if frozen else copy
    if kind is int:
        if not -MAX_INTEGER < value < MAX_INTEGER:
            raise NotJson("has more than 1,000 digits")
        _spend(room, value.bit_length() // 4)
    elif kind is str:
        _spend(room, len(value))
        _check_text(value)
    elif kind is float:
        if not isfinite(value):
            raise NotJson("is not a finite number")
    elif kind is not bool and value is not None:
        return _copy(_builtin(value, convert), frozen, convert, depth, room)
    return value


def _spend(room: list[int], size: int) -> None:
    room[1] -= size
    if room[1] < 0:
        raise Oversize(f"makes it larger than {MAX_BYTES:,} bytes")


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
