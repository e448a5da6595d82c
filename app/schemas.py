"""Field types shared by forms and API bodies."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from app import limits, names


def _required(name: str) -> str:
    if not name:
        raise ValueError("must not be empty")
    return name


def _number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _whole_if_it_is(day: float) -> int | float:
    return int(day) if float(day).is_integer() else day


MAX_ID = 2**31 - 1

Text = Annotated[
    str,
    Field(max_length=limits.MAX_NAME_LENGTH),
    BeforeValidator(_number_as_text),
    AfterValidator(names.tidy),
]
Name = Annotated[Text, AfterValidator(_required)]
Blankable = BeforeValidator(lambda given: given or None)  # a form sends its empty fields too
Id = Annotated[int, Field(ge=1, le=MAX_ID)]
Day = Annotated[float, Field(ge=0, le=limits.MAX_DAY), BeforeValidator(_not_a_flag)]
WholeDay = Annotated[int, Field(ge=0, le=limits.MAX_DAY)]
Worms = Annotated[int, Field(ge=0, le=limits.MAX_WORMS_PER_PLATE), BeforeValidator(_not_a_flag)]
ShownDay = Annotated[int | float, AfterValidator(_whole_if_it_is)]


class Input(BaseModel):
    """A misspelt field is refused, so that a wrong option cannot pass unseen."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Output(BaseModel):
    model_config = ConfigDict(from_attributes=True)
