"""From a JSON input to the keyword arguments of a tool's function."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from eyeball.tools.attachments import Files, FilesNotLoaded
from eyeball.tools.errors import DetailedError
from eyeball.tools.hooks import Hook
from eyeball.tools.schema import Checker, published
from eyeball.tools.signature import bound_keywords, namespace_of, parameters_of
from eyeball.tools.types import loaders
from eyeball.tools.types.forms import Forms, closed_object
from eyeball.tools.types.hints import is_field
from eyeball.tools.types.loaders import Unfit, as_is, load_at
from eyeball_core.domain.collector import collector_paused
from eyeball_core.domain.copying import plain
from eyeball_core.domain.errors import ErrorCode, invalid
from eyeball_core.domain.values import path_text
from eyeball_core.services.codec.wire import dumps, loads
from eyeball_ports.tools import Accepted, ToolContext


class _ConvertedInput(dict[str, Any]):
    """An accepted input that keeps the values made while checking it, for the first attempt."""

    __slots__ = ("_converted",)

    def __init__(self, input: dict[str, Any], converted: dict[str, Any]) -> None:
        super().__init__(input)
        self._converted = converted

    def take_converted(self) -> dict[str, Any]:
        """Only once, since the tool may edit them."""
        converted, self._converted = self._converted, {}
        return converted


class Arguments:
    def __init__(self, function: Callable[..., Any], schema: Mapping[str, Any] | None) -> None:
        """Without a `schema`, the signature is the schema."""
        parameters = parameters_of(function)
        self.context_names = [each.name for each in parameters if each.hint is ToolContext]
        self._members = members = [each for each in parameters if each.hint is not ToolContext]
        forms = Forms(namespace_of(function))
        by_key = {member.key: forms.of_member(member) for member in members}
        member_loads = {key: form.load for key, form in by_key.items()}
        if schema is None:
            checked = closed_object(members, by_key).schema
            if forms.definitions:
                checked["$defs"] = forms.definitions
            self.schema = published(checked)
        else:
            self.schema = checked = plain(schema)
            # It may allow a null that the annotation does not mention.
            member_loads = {key: loaders.optional(load) for key, load in member_loads.items()}
        self._checker = Checker(checked)
        self._load = loaders.keywords(members, member_loads)
        self._load_converted = loaders.keywords(members, {})
        self._converters = {key: load for key, load in member_loads.items() if load is not as_is}
        self._copying = {key for key, form in by_key.items() if form.copies}
        self._signature = inspect.signature(function)
        self._bound = bound_keywords(function).keys()
        self._taken = self._keys_taken(function)
        self._needed = self._keys_needed(function)
        if schema is None:  # Spare each call the checks that the schema has already made.
            self._needed -= set(checked["required"])
            if self._taken is not None and self._taken >= by_key.keys():
                self._taken = None

    def accept(self, input: dict[str, Any]) -> Accepted:
        """Fill in the input's defaults. Raises EyeballError unless the function can take it."""
        if problem := self._checker.problem(input, "input"):
            raise invalid(problem)
        if self._bound and (taken := self._bound & input.keys()):
            raise invalid(f"input.{min(taken)} is not the caller's to give.")
        file_ids = self._checker.complete(input)
        # A schema that was given by hand can admit more than the function does.
        if self._taken is not None and not input.keys() <= self._taken:
            place = path_text("input", [min(input.keys() - self._taken)])
            raise invalid(f"{place} is not a parameter of this tool.")
        if self._needed and not input.keys() >= self._needed:
            raise invalid(f"input.{min(self._needed - input.keys())} is required.")
        if self._converters and (converted := self._try_converting(input)):
            input = _ConvertedInput(input, converted)
        return Accepted(input, file_ids)

    def keywords(self, input: dict[str, Any], context: ToolContext) -> dict[str, Any]:
        """The arguments for an accepted input. They share with it whatever is not converted."""
        load = self._load
        if type(input) is _ConvertedInput and (converted := input.take_converted()):
            input, load = input | converted, self._load_converted
        try:
            arguments: dict[str, Any] = load(input.copy(), context.files)
        except Unfit as unfit:
            raise _refusal(unfit) from None
        for name in self.context_names:
            arguments[name] = context
        return arguments

    def hook(self, what: str, function: Callable[..., Any]) -> Hook:
        names = None if _takes_any(self._signature) else [each.name for each in self._members]
        return Hook(what, function, names, self.context_names)

    def for_hook(self, hook: Hook, input: dict[str, Any], files: Files) -> dict[str, Any]:
        """Copies of those that it takes. Without `files`, a staged file stays a reference."""
        names = {member.key: member.name for member in self._members}
        input = loads(dumps({key: input[key] for key in input if hook.takes(names.get(key, key))}))
        arguments = {}
        for member in self._members:
            if not hook.takes(member.name):
                continue
            if member.key in input:
                value = arguments[member.name] = input.pop(member.key)
                if load := self._converters.get(member.key):
                    with suppress(FilesNotLoaded):
                        arguments[member.name] = load_at(member.key, load, value, files)
            elif member.make_default:
                arguments[member.name] = member.make_default()
            elif not member.required:
                arguments[member.name] = self._signature.parameters[member.name].default
        return {**input, **arguments}

    def field_defaults(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """What a direct call must add, so that no parameter is left with its `Field(...)`."""
        parameters = self._signature.parameters
        given = {*list(parameters)[: len(args)], *kwargs}
        defaults = {}
        for member in self._members:
            if member.name in given:
                continue
            if member.make_default:
                defaults[member.name] = member.make_default()
            elif is_field(parameters[member.name].default):
                raise TypeError(f"missing a required argument: {member.name!r}")
        return defaults

    def _try_converting(self, input: dict[str, Any]) -> dict[str, Any] | None:
        """Run the validators now, so that what they turn down is refused and never recorded.

        Returns the converted members, or None if one of them has to wait for its staged file.
        """
        converted, lacks_a_file = {}, False
        for key in self._converters:
            if key in input:
                try:
                    converted[key] = self._convert_without_editing(key, input[key])
                except FilesNotLoaded:
                    lacks_a_file = True
                except Unfit as unfit:
                    raise _refusal(unfit) from None
        return None if lacks_a_file else converted

    def _convert_without_editing(self, key: str, value: Any) -> Any:
        load = self._converters[key]
        if not isinstance(value, dict | list):
            return load_at(key, load, value, None)
        with collector_paused():
            if key not in self._copying:  # A validator may edit what it is given.
                value = loads(dumps(value))
            return load_at(key, load, value, None)

    def _keys_taken(self, function: Callable[..., Any]) -> set[str] | None:
        """None if the function takes any."""
        keys = {member.key for member in self._members}
        outermost = inspect.signature(function, follow_wrapped=False)
        if not _takes_any(outermost):
            aliases = {member.name: member.key for member in self._members}
            return {aliases.get(name, name) for name in outermost.parameters}
        if _takes_any(self._signature):
            return None
        # A decorator passes on what it does not use, and the schema names what it does.
        return {*keys, *outermost.parameters, *self.schema.get("properties", ())}

    def _keys_needed(self, function: Callable[..., Any]) -> set[str]:
        """A decorator may supply arguments of its own, so only the outermost signature counts."""
        members = {member.name: member for member in self._members}
        needed = set()
        for name, each in inspect.signature(function, follow_wrapped=False).parameters.items():
            if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) or name in self.context_names:
                continue
            if name not in members:
                if each.default is each.empty:
                    needed.add(name)
            elif members[name].required and (each.default is each.empty or is_field(each.default)):
                needed.add(members[name].key)
        return needed


def _takes_any(signature: inspect.Signature) -> bool:
    return any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())


def _refusal(unfit: Unfit) -> DetailedError:
    message = f"{path_text('input', unfit.path)}: {unfit.problem}."
    return DetailedError(ErrorCode.INVALID_INPUT, message).with_detail(unfit.detail)
