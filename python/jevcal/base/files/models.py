"""Checks a file's records against pydantic models, with one plain message for the first fault."""

from collections.abc import Iterable
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar
from unicodedata import normalize

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from jevcal.base.errors import InputError, quoted

M = TypeVar("M", bound=BaseModel)


def _name(value: Any) -> Any:
    if isinstance(value, str):
        return normalize("NFC", value.strip())
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return str(value).removesuffix(".0") if is_number else value


Name = Annotated[str, BeforeValidator(_name)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]


class Record(BaseModel):
    """A record in a file. Unknown keys are allowed, so that later versions can add some."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class Settings(Record):
    """A record that refuses unknown keys, since a misspelt setting would silently do nothing."""

    model_config = ConfigDict(extra="forbid")


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def _known_keys(model: type[BaseModel]) -> set[str]:
    schema = model.model_json_schema()
    parts = (schema, *schema.get("$defs", {}).values())
    return {key for part in parts for key in part.get("properties", ())}


def checked(model: type[M], raw: Any, where: object) -> M:
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        advice = "Add it, or check that this is the right file."
        raise InputError(f"{where}: {key} is missing. {advice}")
    if fault["type"] == "model_type":
        raise InputError(
            f"{where}: {key or 'the content'} is {quoted(fault['input'])}, "
            "but must be a set of keys and values."
        )
    if fault["type"] == "extra_forbidden":
        close = get_close_matches(str(fault["loc"][-1]).lower(), _known_keys(model), 1)
        advice = f"Did you mean {close[0]}?" if close else "Remove it."
        raise InputError(f"{where}: unknown key {key}. {advice}")
    if fault["type"] == "value_error":
        place = f"{where}: {key}" if key else where
        raise InputError(f"{place}: {fault['msg'].removeprefix('Value error, ')}")
    raise InputError(f"{where}: {key} is {quoted(fault['input'])}. {fault['msg']}.")


def each_checked(model: type[M], records: Iterable[tuple[int, Any]], place: str) -> list[M]:
    """Checks numbered records. An error names the `place` and then the number."""
    return [checked(model, raw, f"{place} {number}") for number, raw in records]
