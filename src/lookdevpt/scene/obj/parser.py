"""Reads an OBJ file's geometry with ufbx. Runs in a child process."""

import codecs
import re
from dataclasses import replace
from pathlib import Path

from lookdevpt.scene.assemble import check_triangle_count
from lookdevpt.scene.color import srgb_to_linear
from lookdevpt.scene.fbx import binding
from lookdevpt.scene.obj.records import ObjScene, decode
from lookdevpt.scene.placement import TO_LEFT_HANDED
from lookdevpt.scene.polygons import to_parts
from lookdevpt.scene.reading import UnreadableError

# Statements that are read here or not at all: ufbx refuses some of their common forms, and alters names.
_NAMING = re.compile(rb"\n[ \t]*(usemtl|mtllib|[go]|s(?=[ \t]*\n))(?![^ \t\n])([^\n]*)")
_LONE_U = re.compile(rb"(\nvt[ \t]+\S+)[ \t]*(?=\n)")


def parse_obj(path: Path) -> ObjScene:
    result = ObjScene()
    scene = binding.load(_prepared(path.read_bytes(), result), "OBJ", obj_merge_objects=True, obj_merge_groups=True)
    check_triangle_count(sum(mesh.num_triangles for mesh in scene.meshes))
    for mesh in scene.meshes:
        result.has_lines |= bool(mesh.num_line_faces + mesh.num_point_faces)
        polygons = binding.read_polygons(mesh)
        if (colors := polygons.colors) is not None:  # scanners write sRGB, from 0 to 1 or to 255
            colors[:, :3] = srgb_to_linear(colors[:, :3] / (255 if colors.max() > 2 else 1))
        for part in to_parts(polygons, binding.face_materials(mesh)):
            number = int(mesh.materials[part.material].name)
            result.parts.append(replace(part, material=number, transforms=TO_LEFT_HANDED[None]))
    return result


def _prepared(content: bytes, result: ObjScene) -> bytes:
    """The file as ufbx accepts it, with numbers for its materials. Their names and libraries go to `result`."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UnreadableError("it is saved as UTF-16, but OBJ files are ASCII or UTF-8")
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    numbers = {"": 0}

    def rewrite(statement: re.Match[bytes]) -> bytes:
        argument = decode(statement[2]).strip()
        if statement[1] == b"usemtl":
            return b"\nusemtl %d" % numbers.setdefault(argument, len(numbers))
        if statement[1] == b"mtllib" and argument:
            result.libraries.append(argument)
        return b""

    body = _LONE_U.sub(rb"\1 0", _NAMING.sub(rewrite, b"\n%b\n" % content))
    result.material_names = list(numbers)
    # Faces may cite normals or UVs in a file that has none.
    absent = [line for line in (b"\nvn 0 0 0", b"\nvt 0 0") if line[1:4] not in body]
    return b"".join([b"usemtl 0", *absent, body])
