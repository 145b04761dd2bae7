"""Functions that turn JSON into Python values. The JSON has already passed its schema."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from eyeball.tools.attachments import Files, FilesNotLoaded
from eyeball.tools.schema import Schema
from eyeball.tools.types.members import Member
from eyeball_core.domain.errors import ToolError

Load = Callable[[Any, Files], Any]


class Form(NamedTuple):
    """How one type travels as JSON."""

    schema: Schema
    load: Load
    constrained: bool = False
    """Whether `load` applies constraints or Pydantic, at any depth."""
    copies: bool = False
    """Whether `load` is known to work on a copy, so that it cannot edit the JSON."""


class Unfit(Exception):
    """A value that its type turned down. Only `detail` may quote the value."""

    def __init__(
        self, problem: str, detail: str | None = None, path: Iterable[str | int] = ()
    ) -> None:
        self.problem = problem
        self.detail = detail
        self.path = list(path)


def as_is(value: Any, _: Files) -> Any:
    return value


def load_at(place: str | int, load: Load, value: Any, files: Files) -> Any:
    """Load one part of a container, and add its place to whatever is wrong with it."""
    try:
        return load(value, files)
    except Unfit as unfit:
        unfit.path.insert(0, place)
        raise
    except (ToolError, FilesNotLoaded):
        raise
    except Exception as error:  # a validator or a constructor
        # The text of any other exception is not about the input, and could hold anything.
        detail = str(error) if isinstance(error, ValueError | AssertionError) else None
        problem = f"the value was turned down with {type(error).__name__}"
        raise Unfit(problem, detail, [place]) from None


def scalar(convert: Callable[[Any], Any] | None) -> Load:
    if convert is None:
        return as_is
    return lambda value, _: convert(value)


def choice(values: Sequence[Any], options: Sequence[Any]) -> Load:
    """The option whose JSON value was given."""

    def key(value: Any) -> object:
        # To Python, True is 1.
        return (repr(value),) if isinstance(value, bool | list | dict) else value

    by_value = dict(zip(map(key, values), options, strict=True))
    return lambda value, _: by_value[key(value)]


def array(collect: Callable[[Any], Any], load: Load) -> Load:
    if load is as_is:
        return as_is if collect is list else scalar(collect)
    return lambda items, files: collect(
        [load_at(index, load, item, files) for index, item in enumerate(items)]
    )


def positions(loads: Sequence[Load]) -> Load:
    return lambda items, files: tuple(
        load_at(index, loads[index], item, files) for index, item in enumerate(items)
    )


def mapping(load_key: Load, load: Load) -> Load:
    if load_key is as_is and load is as_is:
        return as_is
    return lambda items, files: {
        load_at(key, load_key, key, files): load_at(key, load, item, files)
        for key, item in items.items()
    }


def keywords(members: Sequence[Member], loads: Mapping[str, Load]) -> Load:
    """An object as keyword arguments. A key that is no member's passes through."""
    names = {member.key: member.name for member in members if member.key != member.name}
    defaults = [member for member in members if member.make_default]
    converted = {key: load for key, load in loads.items() if load is not as_is}
    if not (names or defaults or converted):
        return as_is

    def load(value: Any, files: Files) -> dict[str, Any]:
        arguments = {**value}
        for key, load_member in converted.items():
            if key in value:
                arguments[key] = load_at(key, load_member, value[key], files)
        if names:
            arguments = {names.get(key, key): item for key, item in arguments.items()}
        for member in defaults:
            if member.key not in value:
                arguments[member.name] = load_at(member.key, _default_of, member, files)
        return arguments

    return load


def _default_of(member: Any, _: Files) -> Any:
    return member.make_default()


def optional(load: Load) -> Load:
    if load is as_is:
        return as_is
    return lambda value, files: None if value is None else load(value, files)


def union(exact: Sequence[Any], branches: Sequence[tuple[Callable[[Any], bool], Load]]) -> Load:
    """A value of an `exact` type stays as it is. Any other takes the first branch that it fits."""
    if all(load is as_is for _, load in branches):
        return as_is

    def load_first(value: Any, files: Files) -> Any:
        if type(value) in exact:
            return value
        refusals: list[Exception] = []
        for fits, load in branches:
            if fits(value):
                try:
                    return load(value, files)
                except (Unfit, ValueError) as refusal:
                    refusals.append(refusal)
        raise refusals[0] if refusals else Unfit("the value is of none of the declared types")

    return load_first
