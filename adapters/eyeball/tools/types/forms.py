"""Finds the JSON form of any annotation: its schema, and how to load a value that fits it."""

import inspect
import sys
import typing
from collections import abc, deque
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Final, ForwardRef, Literal, NotRequired, Required, Self, Union

from typing_extensions import ReadOnly, is_typeddict

from eyeball.tools.attachments import ATTACHMENT_SCHEMA, attachment
from eyeball.tools.schema import SHOWN_ONLY, Schema, compiled
from eyeball.tools.types import hints, loaders
from eyeball.tools.types.defaults import with_default
from eyeball.tools.types.loaders import Form
from eyeball.tools.types.members import Member, is_named_tuple, is_record, members_of
from eyeball.tools.types.outputs import to_json
from eyeball.tools.types.scalars import SCALARS
from eyeball_core.domain.copying import plain
from eyeball_ports.tools import Attachment, FileReference

# What a tool gets for each kind of array.
_ARRAYS: dict[object, type] = {
    list: list,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    deque: deque,
    abc.Iterable: list,
    abc.Collection: list,
    abc.Sequence: tuple,
    abc.MutableSequence: list,
    abc.Set: frozenset,
    abc.MutableSet: set,
}
_MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
_JSON_SCALARS = (str, int, float, bool, NoneType)


class Forms:
    """The forms of the types in one schema document.

    Classes are written in place, which models read best, unless they contain themselves. Those
    go in `definitions`, which the document must have as its `$defs`.
    """

    def __init__(self, namespace: hints.Namespace | None = None) -> None:
        """Quoted names are looked up in `namespace`."""
        self.definitions: dict[str, Schema] = {}
        self._namespace = namespace or {}
        self._enclosing: list[Any] = []
        self._recursive_names: dict[Any, str] = {}
        self._recursive_forms: dict[Any, Form] = {}

    def of(self, hint: Any) -> Form:
        """Raises TypeError for a type that JSON cannot carry."""
        hint = NoneType if hint is None else hint
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin in SCALARS:
            return Form(SCALARS[origin].schema, loaders.scalar(SCALARS[origin].load))
        if origin is Attachment:
            return Form(ATTACHMENT_SCHEMA, attachment)
        if origin is FileReference:
            raise TypeError("FileReference is for outputs; take a file as an Attachment")
        if origin is Annotated:
            return self._annotated(args[0], hints.read_notes(args[1:]))
        if origin in (Union, UnionType):
            return self._union(hint, args)
        if origin is Literal or (isinstance(hint, type) and issubclass(hint, Enum)):
            return self._choice(list(args or hint))
        if origin is tuple and args and args[-1] is not ...:
            return _positions([self.of(arg) for arg in args], required=len(args))
        if origin in _ARRAYS:
            return self._array(_ARRAYS[origin], args[0] if args else Any)
        if origin in _MAPPINGS:
            return self._mapping(*args or (str, Any))
        if is_record(origin):
            return self.named(hint, origin.__name__, partial(self.record, hint))
        if is_named_tuple(origin):
            return self.named(hint, origin.__name__, partial(self._named_tuple, hint))
        if hints.has_pydantic_schema(origin):
            return self._by_pydantic(hint)
        return self._other_name(hint, origin, args)

    def of_member(self, member: Member) -> Form:
        try:
            form = self.of(member.hint)
        except TypeError as error:
            raise TypeError(f"{member.name}: {error}") from None
        described = {"description": member.description} if member.description else {}
        return form._replace(schema=described | with_default(form, member.default))

    def record(self, hint: Any) -> Form:
        """An attrs class, a dataclass or a TypedDict."""
        cls = typing.get_origin(hint) or hint
        members = list(members_of(hint, self._local_names()))
        form = closed_object(members, {member.key: self.of_member(member) for member in members})
        if is_typeddict(cls):
            return form
        if hasattr(cls, "__pydantic_validator__"):
            theirs = self._by_pydantic(hint)
            return form._replace(schema=form.schema | {SHOWN_ONLY: theirs.schema}, load=theirs.load)
        known, load_members = frozenset(form.schema["properties"]), form.load

        def load(value: Any, files: Any) -> Any:
            # A schema that was given by hand can admit more than the class does.
            if not known.issuperset(value):
                value = {key: value[key] for key in value if key in known}
            return cls(**load_members(value, files))

        return form._replace(load=load)

    def named(self, key: Any, name: str, build: Callable[[], Form]) -> Form:
        """The form that `build` gives, or a reference to it if it contains itself."""
        names, forms = self._recursive_names, self._recursive_forms
        if key in self._enclosing:
            names.setdefault(key, f"{name}{len(names) or ''}")
        else:
            self._enclosing.append(key)
            form = build()
            self._enclosing.pop()
            if key not in names:
                return form
            forms[key] = form
            self.definitions[names[key]] = form.schema
        return Form(
            {"$ref": f"#/$defs/{names[key]}"},
            lambda value, files: forms[key].load(value, files),
            key in forms and forms[key].constrained,
        )

    def _other_name(self, hint: Any, origin: Any, args: tuple[Any, ...]) -> Form:
        """An annotation that only stands for another."""
        if origin in (Required, NotRequired, ReadOnly, Final):
            return self.of(args[0] if args else Any)
        if hasattr(hint, "__supertype__"):  # a NewType
            return self.of(hint.__supertype__)
        if isinstance(hint, typing.TypeVar):
            return self.of(hint.__bound__ or Any)
        if hint is Self and (classes := [e for e in self._enclosing if isinstance(e, type)]):
            return self.of(classes[-1])
        if isinstance(hint, ForwardRef):  # What is left of an alias that quotes its own name.
            return self.named(hint, hint.__forward_arg__, lambda: self.of(self._resolved(hint)))
        if hasattr(origin, "__value__"):  # a `type` statement

            def aliased() -> Form:
                return self.of(hints.bound(self._resolved(origin.__value__), hints.bindings(hint)))

            return self.named(hint, origin.__name__, aliased)
        raise TypeError(f"{inspect.formatannotation(hint)} has no JSON form")

    def _annotated(self, hint: Any, notes: hints.Notes) -> Form:
        if any(map(hints.is_pydantic_note, notes.constraints)):
            form = self._by_pydantic(Annotated[hint, *notes.constraints])
        elif notes.constraints:
            from eyeball.tools.types.constraints import constrained

            form = constrained(self.of(hint), notes.constraints)
        else:
            form = self.of(hint)
        about = {"description": notes.description, "examples": plain(notes.examples, to_json)}
        return form._replace(schema=form.schema | {k: v for k, v in about.items() if v})

    def _union(self, hint: Any, args: tuple[Any, ...]) -> Form:
        not_none = [arg for arg in args if arg is not NoneType]
        # Models are open by default, so the first to fit is often not the one that was meant.
        if len(not_none) > 1 and hints.mentions_model(hint):
            return self._by_pydantic(hint)
        forms = [self.of(arg) for arg in args]
        if len(not_none) == 1:
            load = loaders.optional(forms[args.index(not_none[0])].load)
        else:
            exact = [arg for arg in args if arg in _JSON_SCALARS]
            load = loaders.union(exact, [(self._fits(form.schema), form.load) for form in forms])
        schema = {"anyOf": [form.schema for form in forms]}
        return Form(schema, load, any(form.constrained for form in forms))

    def _fits(self, schema: Schema) -> Callable[[Any], bool]:
        # Compiled on first use, when the definitions are complete.
        validator = cache(lambda: compiled(schema | {"$defs": self.definitions}))
        return lambda value: validator().is_valid(value)

    def _choice(self, options: list[Any]) -> Form:
        values = plain(options, to_json)
        kinds = {type(value) for value in values}
        typed = self.of(kinds.pop()).schema if len(kinds) == 1 else {}
        return Form(typed | {"enum": values}, loaders.choice(values, options))

    def _array(self, collect: type, item_hint: Any) -> Form:
        item = self.of(item_hint)
        schema: Schema = {"type": "array", "items": item.schema}
        if collect in (set, frozenset):
            schema["uniqueItems"] = True
        return Form(schema, loaders.array(collect, item.load), item.constrained, item.copies)

    def _mapping(self, key_hint: Any, item_hint: Any) -> Form:
        key, item = self.of(key_hint), self.of(item_hint)
        schema = {"type": "object", "additionalProperties": item.schema}
        if not _is_text(key_hint):
            name = inspect.formatannotation(key_hint)
            raise TypeError(f"the keys of a JSON object are strings, not {name}")
        if key.schema.keys() - {"type"}:
            schema["propertyNames"] = key.schema
        load = loaders.mapping(key.load, item.load)
        return Form(schema, load, key.constrained or item.constrained)

    def _named_tuple(self, hint: Any) -> Form:
        cls = typing.get_origin(hint) or hint
        members = list(members_of(hint, self._local_names()))
        forms = [self.of_member(member) for member in members]
        form = _positions(forms, required=sum(member.required for member in members))
        schema = form.schema | {"description": f"[{', '.join(cls._fields)}]"}
        return form._replace(schema=schema, load=lambda items, files: cls(*form.load(items, files)))

    def _by_pydantic(self, hint: Any) -> Form:
        from eyeball.tools.types.with_pydantic import form_of

        return form_of(hint, self.named)

    def _local_names(self) -> hints.Namespace:
        """The classes and aliases around this point, which may have been defined in a function."""
        owners = [typing.get_origin(each) or each for each in self._enclosing]
        return {owner.__name__: owner for owner in owners if hasattr(owner, "__name__")}

    def _resolved(self, hint: Any) -> Any:
        local_names = self._local_names()
        namespace = dict(self._namespace)
        for owner in local_names.values():
            namespace |= getattr(sys.modules.get(owner.__module__), "__dict__", {})
        return hints.resolved(hint, namespace | local_names)


def closed_object(members: Sequence[Member], forms: Mapping[str, Form]) -> Form:
    """An object with these members and no others, which loads as keyword arguments."""
    schema = {
        "type": "object",
        "properties": {key: form.schema for key, form in forms.items()},
        "required": [member.key for member in members if member.required],
        "additionalProperties": False,
    }
    load = loaders.keywords(members, {key: form.load for key, form in forms.items()})
    return Form(schema, load, any(form.constrained for form in forms.values()))


def _positions(forms: Sequence[Form], *, required: int) -> Form:
    items = [form.schema for form in forms]
    return Form(
        {"type": "array", "prefixItems": items, "items": False, "minItems": required},
        loaders.positions([form.load for form in forms]),
        any(form.constrained for form in forms),
    )


def _is_text(hint: Any) -> bool:
    """Whether its values are strings in Python too, as the keys of an output have to be."""
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return _is_text(args[0])
    if origin is Literal:
        return all(isinstance(arg, str) for arg in args)
    if other := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None):
        return _is_text(other)
    return hint is Any or (isinstance(hint, type) and issubclass(hint, str))
