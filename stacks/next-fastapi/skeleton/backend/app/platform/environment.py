"""Reads settings from the environment, once, at start."""

from collections.abc import Mapping

from pydantic import ConfigDict, ValidationError

from app.platform.errors import StartupError
from app.platform.schema.model import Model
from app.platform.schema.validation import problems, summarize, validate


class Environment(Model):
    """Each field is named as its variable is."""

    model_config = ConfigDict(alias_generator=None, frozen=True)

    def __repr_args__(self) -> list[tuple[str, object]]:
        """Nothing, so that no secret reaches a log."""
        return []


def read_settings[T: Environment](kind: type[T], variables: Mapping[str, str]) -> T:
    given = {name: value for name, value in variables.items() if value}
    try:
        return validate(kind, given, "text")
    except ValidationError as error:
        raise StartupError(f"Fix these settings: {summarize(problems(error, given))}") from None
