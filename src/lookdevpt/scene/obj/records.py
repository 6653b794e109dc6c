"""What the OBJ parser sends back from its process."""

from dataclasses import dataclass, field

from lookdevpt.scene.mesh import MeshPart


@dataclass
class ObjScene:
    parts: list[MeshPart] = field(default_factory=list)  # their materials index `material_names`
    material_names: list[str] = field(default_factory=list)  # "" is for faces with no material
    libraries: list[str] = field(default_factory=list)  # what follows each `mtllib`
    has_lines: bool = False


def decode(text: bytes) -> str:
    """Names in another encoding stay distinct, and still match between an OBJ file and its libraries."""
    return text.decode("utf-8-sig", "surrogateescape")
