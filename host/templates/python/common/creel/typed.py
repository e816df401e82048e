"""Turns type annotations into JSON Schema, JSON into values of those types, and values into JSON.

Besides the standard library's types it knows `annotated_types` and pydantic 1, by their shapes.
"""

import inspect
import json
import math
from collections import abc
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, is_dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from .contract import Json

_NAMES: dict[Any, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    list: "array",
    dict: "object",
}
_LISTS = (list, tuple, set, frozenset, abc.Sequence, abc.Iterable)

# The types that are written as strings: the format, and how to read one.
_SPELT: dict[Any, tuple[str | None, Callable[[str], Any]]] = {
    datetime: ("date-time", datetime.fromisoformat),
    date: ("date", date.fromisoformat),
    time: ("time", time.fromisoformat),
    UUID: ("uuid", UUID),
    Decimal: (None, Decimal),
    Path: (None, Path),
    bytes: (None, str.encode),
}

# What `Field` takes, by its keyword in JSON Schema.
_KEYWORDS = {
    "description": "description",
    "title": "title",
    "examples": "examples",
    "pattern": "pattern",
    "regex": "pattern",
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
    "min_length": "minLength",
    "max_length": "maxLength",
}


@dataclass(eq=False)
class Mismatch(Exception):
    """The value at `key`, a path such as `rules[0].action`, is not of its type."""

    key: str
    message: str


class _Field:
    def __init__(
        self, default: Any, default_factory: Callable[[], Any] | None, notes: Json
    ) -> None:
        if unknown := notes.keys() - _KEYWORDS.keys():
            raise TypeError(f"Field does not take {sorted(unknown)}, only {list(_KEYWORDS)}.")
        vars(self).update(notes, default=default, default_factory=default_factory)


def Field(default: Any = ..., *, default_factory: Any = None, **notes: Any) -> Any:
    """Describes and bounds a value as pydantic's does: in `Annotated`, or as its default."""
    return _Field(default, default_factory, notes)


@dataclass
class _Member:
    """A parameter, or a field of a dataclass or a TypedDict."""

    kind: Any
    is_required: bool
    # What is shown as its default, and what makes one where the signature does not.
    default: Any = ...
    make: Callable[[], Any] | None = None


def _is_field(note: Any) -> bool:
    return hasattr(note, "default_factory") and hasattr(note, "default")


def _is_model(kind: Any) -> bool:
    return hasattr(kind, "parse_obj") and hasattr(kind, "__fields__")


def _is_typed_dict(kind: Any) -> bool:
    return hasattr(kind, "__required_keys__")


def is_record(kind: Any) -> bool:
    """Whether its values are objects with named members."""
    return isinstance(kind, type) and (
        is_dataclass(kind) or _is_typed_dict(kind) or _is_model(kind)
    )


def _members(owner: Any, skipped: Iterable[str] = ()) -> dict[str, _Member]:
    hints = get_type_hints(owner, include_extras=True)
    if _is_typed_dict(owner):
        return {
            name: _Member(kind, name in owner.__required_keys__) for name, kind in hints.items()
        }
    members = {}
    for name, parameter in inspect.signature(owner).parameters.items():
        if name in skipped or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        kind, default = hints.get(name, Any), parameter.default
        if _is_field(default):
            kind, default = Annotated[kind, default], parameter.empty
        member = _Member(kind, default is parameter.empty)
        if isinstance(default, str | int | float | list | dict | Enum | NoneType):
            member.default = default
        for note in filter(_is_field, _unwrap(kind)[1]):
            # pydantic has a marker of its own for "none".
            if note.default is not ... and "Undefined" not in type(note.default).__name__:
                member = _Member(kind, False, note.default, _constant(note.default))
            elif note.default_factory:
                member = _Member(kind, False, make=note.default_factory)
        members[name] = member
    return members


def _constant(value: Any) -> Callable[[], Any]:
    return lambda: value.copy() if isinstance(value, list | dict) else value


def _unwrap(kind: Any) -> tuple[Any, list[Any]]:
    """A type without `Annotated`, `NotRequired` and aliases, and what `Annotated` says of it."""
    if get_origin(kind) is Annotated:
        inner, *notes = get_args(kind)
        inner, more = _unwrap(inner)
        return inner, more + notes
    if getattr(get_origin(kind), "_name", "") in ("Required", "NotRequired", "ReadOnly"):
        return _unwrap(get_args(kind)[0])
    inner = getattr(kind, "__value__", getattr(kind, "__supertype__", kind))
    return (NoneType if kind is None else kind, []) if inner is kind else _unwrap(inner)


def schema_of_parameters(owner: Any, skipped: Iterable[str] = ()) -> Json:
    """The schema of the object whose members are a function's parameters."""
    schema = _object(_members(owner, skipped), (), is_input=True)
    # The host takes a `null` here for absent, and some clients refuse a choice of types.
    for name, member in schema["properties"].items():
        choices = [it for it in member.get("anyOf", []) if it != {"type": "null"}]
        if len(choices) == 1 and member.get("default", ...) is None:
            rest = {key: it for key, it in member.items() if key not in ("anyOf", "default")}
            schema["properties"][name] = choices[0] | rest
    return schema


def schema_of_result(annotation: Any) -> Json:
    """The schema of what a function returns."""
    return _schema(annotation, (), is_input=False)


def _object(members: dict[str, _Member], within: tuple[Any, ...], is_input: bool) -> Json:
    def describe(member: _Member) -> Json:
        default = {} if member.default is ... else {"default": to_data(member.default)}
        return _schema(member.kind, within, is_input) | default

    return {
        "type": "object",
        "properties": {name: describe(member) for name, member in members.items()},
        "required": [name for name, member in members.items() if member.is_required],
    } | ({"additionalProperties": False} if is_input else {})


def _schema(annotation: Any, within: tuple[Any, ...], is_input: bool) -> Json:
    kind, notes = _unwrap(annotation)
    origin, arguments = get_origin(kind) or kind, get_args(kind)

    def inner(annotation: Any) -> Json:
        return _schema(annotation, within, is_input)

    schema: Json
    if kind in (Any, object):
        schema = {}
    elif kind in within:
        raise TypeError(f"{kind.__name__} holds itself, which clients refuse. Use `dict` there.")
    elif _is_model(kind):
        schema = _inline(kind.schema(), kind.schema().get("definitions", {}))
    elif is_record(kind):
        schema = _object(_members(kind), (*within, kind), is_input)
    elif origin in (Union, UnionType):
        schema = {"anyOf": [inner(choice) for choice in arguments]}
    elif origin is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
        values = to_data(arguments or list(kind))
        types = {_NAMES[type(value)] for value in values}
        schema = ({"type": types.pop()} if len(types) == 1 else {}) | {"enum": values}
    elif origin is tuple and arguments and ... not in arguments:
        length = {"minItems": len(arguments), "maxItems": len(arguments)}
        schema = {"type": "array", "prefixItems": [inner(it) for it in arguments]} | length
    elif origin in _LISTS:
        schema = {"type": "array", "items": inner(arguments[0] if arguments else Any)}
    elif origin in (dict, abc.Mapping):
        values = inner(arguments[1]) if arguments else {}
        schema = {"type": "object"} | ({"additionalProperties": values} if values else {})
    elif origin in _NAMES:
        schema = {"type": _NAMES[origin]}
    elif kind in _SPELT:
        # A result's naive datetime would not have the format.
        format = _SPELT[kind][0] if is_input else None
        schema = {"type": "string"} | ({"format": format} if format else {})
    else:
        raise TypeError(f"{kind} has no JSON form. Use a JSON type, a dataclass or a TypedDict.")
    is_list = any(it.get("type") == "array" for it in schema.get("anyOf", [schema]))
    for note in notes:
        found = {word: getattr(note, name, None) for name, word in _KEYWORDS.items()}
        found["pattern"] = getattr(note, "pattern", found["pattern"])
        for word, value in ({"description": note} if isinstance(note, str) else found).items():
            if value is not None and not callable(value):
                schema[word.replace("Length", "Items") if is_list else word] = value
    return schema


def _inline(node: Any, definitions: Json) -> Any:
    """Clients refuse references."""
    if isinstance(node, list):
        return [_inline(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(node.get("$ref"), str):
        return _inline(definitions[node["$ref"].rsplit("/", 1)[1]], definitions)
    return {key: _inline(it, definitions) for key, it in node.items() if it is not definitions}


def read_parameters(owner: Any, given: Json, key: str = "", skipped: Iterable[str] = ()) -> Json:
    """The keyword arguments that an object stands for."""
    members = _members(owner, skipped)
    prefix = f"{key}." if key else ""
    for name in given:
        if name not in members:
            raise Mismatch(prefix + name, f"unknown key, expected one of {list(members)}")
    for name, member in members.items():
        if member.is_required and name not in given:
            raise Mismatch(prefix + name, "this key is missing")
    made = {name: it.make() for name, it in members.items() if it.make and name not in given}
    return made | {name: read(members[name].kind, it, prefix + name) for name, it in given.items()}


def read(annotation: Any, value: Any, key: str = "") -> Any:
    """The value of this type that some JSON stands for."""
    kind, _ = _unwrap(annotation)
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if kind in (Any, object):
        return value
    if origin in (Union, UnionType):
        mistakes = []
        # The value's own type goes first, so that 1 stays an int under `float | int`.
        for choice in sorted(arguments, key=lambda it: it is not type(value)):
            try:
                return read(choice, value, key)
            except Mismatch as mistake:
                mistakes.append(mistake)
        raise mistakes[0]
    if origin is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
        choices = arguments or list(kind)
        if value not in to_data(choices):
            raise Mismatch(key, f"expected one of {to_data(choices)}")
        return choices[to_data(choices).index(value)]
    # JSON has one kind of number.
    if kind in (int, float) and type(value) in (int, float) and kind(value) == value:
        return kind(value)
    expected = list if origin in _LISTS else str if kind in _SPELT else origin
    expected = expected if expected in _NAMES else dict
    is_of_type = type(value) is expected
    if not is_of_type:
        raise Mismatch(key, f"expected a value of the type `{_NAMES[expected]}`")
    if kind in _SPELT or _is_model(kind):
        try:
            return _SPELT[kind][1](value) if kind in _SPELT else kind.parse_obj(value)
        except (ValueError, ArithmeticError) as error:
            raise Mismatch(key, " ".join(str(error).split())) from error
    if is_record(kind):
        return kind(**read_parameters(kind, value, key))
    if expected is list:
        is_fixed = origin is tuple and len(arguments) == len(value) and ... not in arguments
        kinds = arguments if is_fixed else [arguments[0] if arguments else Any] * len(value)
        items = [read(kinds[at], item, f"{key}[{at}]") for at, item in enumerate(value)]
        return origin(items) if origin in (tuple, set, frozenset) else items
    if expected is dict and arguments:
        name_of = int if arguments[0] is int else str
        return {name_of(n): read(arguments[1], item, f"{key}.{n}") for n, item in value.items()}
    return value


def to_data(value: Any) -> Any:
    """A value as the lists, dictionaries and scalars of JSON."""
    if isinstance(value, Enum):
        return to_data(value.value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, bytes | bytearray):
        return value.decode()
    if isinstance(value, abc.Mapping):
        return {to_data(name): to_data(member) for name, member in value.items()}
    if is_dataclass(value):
        return {it.name: to_data(getattr(value, it.name)) for it in fields(value)}
    if _is_model(value):
        return to_data(value.dict(by_alias=True))
    if isinstance(value, Iterable):
        return [to_data(item) for item in value]
    if isinstance(value, date | time):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, timedelta):
        return value.total_seconds()
    if str(value) == object.__repr__(value):
        raise TypeError(f"A {type(value).__name__} has no JSON form. Make it a dataclass.")
    if inspect.iscoroutine(value):
        raise TypeError(f"The result holds {value.__name__}(), which was not awaited.")
    return str(value)


def to_json(value: Any) -> str:
    """A value as compact JSON."""
    return json.dumps(to_data(value), separators=(",", ":"), ensure_ascii=False)
