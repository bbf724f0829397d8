"""Frozen, checked settings: what layers are configured with and recipes are made of."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Self

import pydantic

from zoo_io.errors import InputError

Count = Annotated[int, pydantic.Field(gt=0, strict=True)]
Probability = Annotated[float, pydantic.Field(ge=0, lt=1)]


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the likeliest spelling."""
    choices = sorted(known)
    close = difflib.get_close_matches(str(name).lower(), choices, n=1)
    guess = f" Did you mean '{close[0]}'?" if close else ""
    listed = f" Choose from: {', '.join(choices)}." if choices else " There are none to set."
    return InputError(f"unknown {what} '{name}'.{guess}{listed}")


class Options(pydantic.BaseModel):
    """Settings with types and defaults. `preset` names an entry of `PRESETS` to start from."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    @classmethod
    def names(cls) -> set[str]:
        """The keys that may be given."""
        fields = {field.alias or name for name, field in cls.model_fields.items()}
        return fields | {"preset"} if cls.PRESETS else fields

    @classmethod
    def defaults_for(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Defaults that depend on other values."""
        return {}

    @classmethod
    def expand(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """`values` with their preset spelt out."""
        own = dict(values)
        preset = own.pop("preset", None)
        if preset is not None and str(preset) not in cls.PRESETS:
            raise unknown("preset", preset, cls.PRESETS)
        return {**cls.PRESETS.get(preset, {}), **own}

    @classmethod
    def parse(cls, values: Any, where: str = "", context: Any = None) -> Self:
        """Check `values`; a fault becomes an `InputError` that names its key, below `where`."""
        try:
            return cls.model_validate(values, context=context)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(str(part) for part in (where, *fault["loc"]) if part != "")
            if fault["type"] == "value_error":
                message = str(fault["ctx"]["error"])
            elif fault["type"] == "missing":
                message = "this key is required; add it."
            elif fault["type"] in ("bool_parsing", "bool_type"):
                message = f"expected true or false, not {fault['input']!r}."
            elif fault["type"] in ("model_type", "dict_type"):
                message = f"expected keys with values, not {fault['input']!r}."
            else:
                message = f"{fault['msg']}, not {fault['input']!r}."
            raise InputError(f"{key}: {message}" if key else message) from None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys_over_preset(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        for key in values:
            if key not in cls.names():
                raise unknown("key", key, cls.names())
        expanded = cls.expand(values)
        return cls.defaults_for(expanded) | expanded
