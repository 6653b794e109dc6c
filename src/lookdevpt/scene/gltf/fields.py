"""The types that glTF documents are validated with."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat
from pydantic.alias_generators import to_camel

from lookdevpt.scene.reading import as_text

T = TypeVar("T")

Index = Annotated[int, Field(ge=0, lt=2**53)]
Name = Annotated[str | None, AfterValidator(lambda name: name and as_text(name))]
Pair = tuple[FiniteFloat, FiniteFloat]
Rgb = tuple[FiniteFloat, FiniteFloat, FiniteFloat]
Rgba = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
# Stopping at a list's first error keeps a file of a million bad entries from costing a million messages.
Items = Annotated[list[T], Field(default_factory=list, fail_fast=True)]


class Object(BaseModel):
    # Frozen, so that one default object can serve every node and material that leaves it out.
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True, frozen=True)


def absent(kind: type[Object], alias: str | None = None) -> Any:
    """A field that holds the object's defaults where the file leaves it out."""
    default = kind.model_construct()
    return Field(default_factory=lambda: default, alias=alias) if alias else Field(default_factory=lambda: default)
