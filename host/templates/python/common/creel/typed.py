"""Turns type annotations into JSON Schema, and JSON into values of those types."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from .contract import Json

_NAMES: dict[Any, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
}


@dataclass
class Mismatch(Exception):
    """The value at `key`, a path such as `rules[0].action`, is not of its type."""

    key: str
    message: str


def schema_of_parameters(function: Callable[..., Any]) -> Json:
    """The schema of the object whose members are a function's or a dataclass's parameters."""
    parameters = _parameters(function)
    return {
        "type": "object",
        "properties": {name: _schema(kind) for name, (kind, _) in parameters.items()},
        "required": [name for name, (_, required) in parameters.items() if required],
        "additionalProperties": False,
    }


def read_parameters(function: Callable[..., Any], members: Json, key: str = "") -> Json:
    """The keyword arguments that an object stands for."""
    parameters = _parameters(function)
    prefix = f"{key}." if key else ""
    for name in members:
        if name not in parameters:
            raise Mismatch(prefix + name, f"unknown key, expected one of {list(parameters)}")
    for name, (_, required) in parameters.items():
        if required and name not in members:
            raise Mismatch(prefix + name, "this key is missing")
    return {
        name: _read(parameters[name][0], value, prefix + name) for name, value in members.items()
    }


def _parameters(function: Callable[..., Any]) -> dict[str, tuple[Any, bool]]:
    """Each parameter's type, and whether it must be given."""
    hints = get_type_hints(function, include_extras=True)
    return {
        name: (hints.get(name, Any), parameter.default is parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
    }


def _unwrap(kind: Any) -> tuple[Any, str | None]:
    """A type without its `| None`, and the description that `Annotated` gives it."""
    if get_origin(kind) is Annotated:
        inner, *notes = get_args(kind)
        return _unwrap(inner)[0], next((note for note in notes if isinstance(note, str)), None)
    if get_origin(kind) in (Union, UnionType):
        choices = [choice for choice in get_args(kind) if choice is not NoneType]
        if len(choices) == 1:
            return _unwrap(choices[0])
    return kind, None


def _schema(annotation: Any) -> Json:
    kind, description = _unwrap(annotation)
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    schema: Json
    if kind is Any:
        schema = {}
    elif isinstance(kind, type) and is_dataclass(kind):
        schema = schema_of_parameters(kind)
    elif origin is Literal:
        schema = {"type": _NAMES[type(arguments[0])], "enum": list(arguments)}
    elif origin is list:
        schema = {"type": "array", "items": _schema(arguments[0] if arguments else Any)}
    elif origin is dict and arguments and arguments[1] is not Any:
        schema = {"type": "object", "additionalProperties": _schema(arguments[1])}
    elif origin in _NAMES:
        schema = {"type": _NAMES[origin]}
    else:
        raise TypeError(f"{kind} has no JSON form. Use a JSON type, a Literal or a dataclass.")
    return schema | ({"description": description} if description else {})


def _read(annotation: Any, value: Any, key: str) -> Any:
    kind, _ = _unwrap(annotation)
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if kind is Any:
        return value
    if origin is Literal:
        if value not in arguments:
            raise Mismatch(key, f"expected one of {list(arguments)}")
        return value
    # JSON has one kind of number.
    if kind in (int, float) and type(value) in (int, float) and kind(value) == value:
        return kind(value)
    expected = origin if origin in _NAMES else dict
    if type(value) is not expected:
        raise Mismatch(key, f"expected a value of the type `{_NAMES[expected]}`")
    if origin not in _NAMES:
        return kind(**read_parameters(kind, value, key))
    if origin is list and arguments:
        return [_read(arguments[0], item, f"{key}[{index}]") for index, item in enumerate(value)]
    if origin is dict and arguments:
        return {name: _read(arguments[1], item, f"{key}.{name}") for name, item in value.items()}
    return value
