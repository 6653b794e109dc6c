"""A section is a frozen model whose fields are annotated with their declarations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from lookdevpt.errors import LookDevError
from lookdevpt.look.history import Change
from lookdevpt.look.settings import Json, Setting, wrong_type
from lookdevpt.look.wording import listed, quoted, suggestion

Settings = Mapping[str, Setting]  # by JSON key


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    raises: ClassVar[Change] = Change.NONE  # for the settings that name no change of their own

    @classmethod
    def settings(cls, *keys: str) -> Settings:
        """The declarations in their order, or those named."""
        declared = _declarations(cls)
        return {key: declared[key] for key in keys} if keys else declared

    def changed(self, **fields: Any) -> Self:
        """A copy with other values, by their Python names. Ranges are not checked."""
        if unknown := fields.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {listed(sorted(unknown))}")
        return self.model_copy(update=fields)

    def updated(self, values: Mapping[str, Any]) -> Self:
        """A copy with those of the values, already read and named by JSON key, that belong to this section."""
        fields = {}
        for key, setting in self.settings().items():
            if key in values:
                nested = isinstance(setting, Group)
                fields[setting.name] = getattr(self, setting.name).updated(values[key]) if nested else values[key]
        return self.model_copy(update=fields)

    def to_json(self) -> Json:
        return {key: setting.write(getattr(self, setting.name)) for key, setting in self.settings().items()}


@cache
def _declarations(section: type[Section]) -> Settings:
    declared = {}
    for name, field in section.model_fields.items():
        for setting in field.metadata:
            key = setting.key or to_camel(name)
            declared[key] = replace(
                setting,
                name=name,
                key=key,
                label=setting.label or name.replace("_", " ").title(),
                default=field.default,
                raises=section.raises if setting.raises is None else setting.raises,
            )
    return declared


@dataclass(frozen=True)
class Group(Setting):
    """A section inside another, which JSON shows as a nested object."""

    section: type[Section]

    def read(self, given: object, where: str, notes: list[str]) -> Json:
        return read_object(self.section.settings(), given, where, notes)

    def write(self, value: Section) -> Json:
        return value.to_json()

    def shape(self) -> Json:
        return object_schema(self.section.settings())


def read_object(settings: Settings, given: object, where: str, notes: list[str]) -> Json:
    """Reads the members of a JSON object, which is named `where` unless it holds a call's arguments."""
    if not isinstance(given, Mapping):
        raise wrong_type(where or "The arguments", "an object", given)
    prefix = f"{where}." if where else ""
    for key in given:
        if key not in settings:
            accepted = f"Accepted: {listed(settings)}." if settings else "None is accepted."
            hint = suggestion(str(key), settings)
            raise LookDevError(f"Unknown argument {quoted(f'{prefix}{key}')}.{hint} {accepted}")
    return {key: settings[key].read(value, prefix + key, notes) for key, value in given.items()}


def object_schema(settings: Settings, required: tuple[str, ...] = ()) -> Json:
    properties = {key: setting.schema() for key, setting in settings.items()}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | ({"required": list(required)} if required else {})
