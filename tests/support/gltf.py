"""Builds small glTF files. Coordinates are glTF's own, so a loaded scene has Z negated."""

import base64
import io
import json
import struct
from pathlib import Path

import numpy as np
import PIL.Image

_COMPONENT_TYPES = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}

# A unit square that faces +Z, with its image the right way up.
QUAD_POSITIONS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
QUAD_UVS = [(0, 1), (1, 1), (1, 0), (0, 0)]
QUAD_INDICES = [0, 1, 2, 0, 2, 3]


def image_bytes(pixels, kind="PNG", **options):
    stream = io.BytesIO()
    PIL.Image.fromarray(np.asarray(pixels, np.uint8)).save(stream, kind, **options)
    return stream.getvalue()


def flat(color, size=4):
    """The pixels of a square image of one colour."""
    return np.full((size, size, len(color)), color, np.uint8)


class Gltf:
    """Each method adds one object and returns its index. `document` is the JSON, free to be edited."""

    def __init__(self):
        self.document = {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": []}]}
        self.binary = bytearray()

    def add(self, kind, **fields):
        self.document.setdefault(kind, []).append(fields)
        return len(self.document[kind]) - 1

    def view(self, content, **fields):
        offset = len(self.binary)
        self.binary += content + bytes(-len(content) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=offset, byteLength=len(content), **fields)

    def accessor(self, values, dtype="float32", **fields):
        rows = np.asarray(values, dtype).reshape(len(values), -1)
        shape = {"componentType": _COMPONENT_TYPES[dtype], "count": len(rows), "type": _TYPES[rows.shape[1]]}
        return self.add("accessors", bufferView=self.view(rows.tobytes()), **shape, **fields)

    def texture(self, image, **sampler):
        """From pixels, an encoded file's bytes or a URI. Returns what a material's texture field holds."""
        if isinstance(image, str):
            source = self.add("images", uri=image)
        else:
            content = image if isinstance(image, bytes) else image_bytes(image)
            source = self.add("images", bufferView=self.view(content), mimeType="image/png")
        fields = {"sampler": self.add("samplers", **sampler)} if sampler else {}
        return {"index": self.add("textures", source=source, **fields)}

    def material(self, name="Paint", color=(0.8, 0.8, 0.8, 1), metallic=0, roughness=0.5, pbr=None, **fields):
        factors = {"baseColorFactor": list(color), "metallicFactor": metallic, "roughnessFactor": roughness}
        return self.add("materials", name=name, pbrMetallicRoughness=factors | (pbr or {}), **fields)

    def primitive(self, positions=QUAD_POSITIONS, indices=QUAD_INDICES, material=None, **more):
        """Returns the primitive itself. Upper-case keywords are attributes, as values or as an accessor's index."""
        given = {"POSITION": positions} | {name: more.pop(name) for name in list(more) if name.isupper()}
        attributes = {name: v if isinstance(v, int) else self.accessor(v) for name, v in given.items()}
        primitive = {"attributes": attributes, **more}
        if indices is not None:
            primitive["indices"] = self.accessor(np.ravel(indices), "uint32")
        return primitive if material is None else primitive | {"material": material}

    def mesh(self, *primitives, **fields):
        return self.add("meshes", primitives=list(primitives or [self.primitive()]), **fields)

    def node(self, root=True, **fields):
        index = self.add("nodes", **fields)
        if root:
            self.document["scenes"][0]["nodes"].append(index)
        return index

    def quad(self, material=None, **node):
        """A node that shows the unit square."""
        primitive = self.primitive(material=material, NORMAL=[(0, 0, 1)] * 4, TEXCOORD_0=QUAD_UVS)
        return self.node(mesh=self.mesh(primitive), **node)

    def save(self, path):
        """As a GLB or as JSON with a data URI, by the suffix."""
        path = Path(path)
        buffer = {"byteLength": len(self.binary)}
        if path.suffix.lower() != ".glb":
            buffer["uri"] = "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        text = json.dumps({"buffers": [buffer], **self.document}).encode()
        path.write_bytes(glb(text, bytes(self.binary)) if path.suffix.lower() == ".glb" else text)
        return path


def glb(text, binary):
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN\0") + binary
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def write_quads(path, names=("Paint",)):
    """A row of unit squares, each with a material of its own."""
    file = Gltf()
    for column, name in enumerate(names):
        file.quad(file.material(name), translation=[1.5 * column, 0, 0])
    return file.save(path)
