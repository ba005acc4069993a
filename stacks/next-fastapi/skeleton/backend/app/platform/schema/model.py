"""The base of every object in the contract: snake_case in Python, camelCase on the wire."""

import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


def wire_name(attribute: str) -> str:
    """`due_at` is `dueAt`, and `class_` is `class`."""
    return re.sub(r"_(.?)", lambda match: match[1].upper(), attribute)


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=wire_name,
        validate_by_name=True,
        serialize_by_alias=True,
        protected_namespaces=(),
        defer_build=True,
    )

    @classmethod
    def of(cls, source: object, /, **others: object) -> Self:
        """Takes this model's fields from a row, another model or a mapping, and from `others`."""
        if isinstance(source, Mapping):
            values = dict(source)
        else:
            values = {key: getattr(source, key) for key in cls.model_fields if hasattr(source, key)}
        return cls.model_validate(values | others, from_attributes=True)

    def changes(self) -> dict[str, Any]:
        """The fields that were sent, nulls included: what a partial update must write."""
        return {name: getattr(self, name) for name in self.model_fields_set}
