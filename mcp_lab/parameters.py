"""What every section of a study is made of: named, documented, validated fields."""

from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def suggest(word: object, choices: Iterable[str]) -> str:
    """The end of an error message: the nearest valid spelling, or else the choices."""
    valid = list(choices)
    nearest = get_close_matches(str(word).lower(), valid, n=1)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return f"choose from {', '.join(valid[:20])}{', ...' if len(valid) > 20 else ''}"


def _read_rate(value: object) -> float:
    text = str(value).strip()
    try:
        # Decimal, so that 16% is exactly the float 0.16.
        rate = float(Decimal(text[:-1]) / 100 if text.endswith("%") else Decimal(text))
    except (InvalidOperation, ValueError):
        raise ValueError(f"{value!r} is not a rate; write it like 0.16 or 16%") from None
    if not 0 <= rate <= 1:
        as_percent = 1 < rate <= 100 and not text.endswith("%")
        hint = f"; for {text} percent write {text}% or {rate / 100:g}" if as_percent else ""
        raise ValueError(f"a rate lies between 0 and 1, not {text}{hint}")
    return rate


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


Rate = Annotated[float, BeforeValidator(_read_rate)]
Whole = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_refuse_boolean)]
Count = Annotated[int, Field(ge=1, lt=2**31), BeforeValidator(_refuse_boolean)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(_refuse_boolean)]
Name = Annotated[str, Field(min_length=1)]


def parameter(default: object, unit: str, meaning: str) -> Any:
    """A number in the model. It is labelled assumed unless the study's `evidence` says otherwise."""
    return Field(default, description=meaning, json_schema_extra={"unit": unit})


def switch(default: object, meaning: str) -> Any:
    return Field(default, description=meaning)


class Section(BaseModel):
    """A group of settings that refuses a key it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if data is None:  # A heading whose lines are all commented out.
            return {}
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; {suggest(key, cls.model_fields)}")
        return data
