"""A command's options from the fields of a model, so that it takes the same choices as the API."""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, TypeVar, get_origin

import click
from pydantic import BaseModel, ValidationError

from app.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
Command = Callable[..., Any]


def _flag(field: str) -> str:
    return f"--{field.replace('_', '-')}"


def options_of(model: type[BaseModel]) -> Callable[[Command], Command]:
    def add_options(command: Command) -> Command:
        for name, field in reversed(model.model_fields.items()):
            default = field.default
            settings: dict[str, Any] = {"default": default, "show_default": bool(default)}
            if isinstance(default, Enum):
                values = [member.value for member in type(default)]
                settings |= {"type": click.Choice(values), "default": default.value}
            elif isinstance(default, bool):
                settings["is_flag"] = True
            elif get_origin(field.annotation) is list:
                settings["multiple"] = True
            else:
                settings["type"] = field.annotation
            text = f"{field.description or ''}{' Repeat it for each.' * ('multiple' in settings)}"
            command = click.option(_flag(name), f"field_{name}", help=text, **settings)(command)
        return command

    return add_options


def from_options(model: type[Model], options: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate({name: options[f"field_{name}"] for name in model.model_fields})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{_flag(str(fault['loc'][0]))}: {fault['msg']}") from None
