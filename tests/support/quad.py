"""The smallest scene file."""

import base64
import json

import numpy as np


def write_quad(path):
    """A glTF square from -1 to 1 that faces the default view, with one material called Quad."""
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, -1, 0], [1, 1, 0], [-1, 1, 0]], "<f4").tobytes()
    positions = {"componentType": 5126, "count": 6, "type": "VEC3", "min": [-1, -1, 0], "max": [1, 1, 0]}
    uri = f"data:application/octet-stream;base64,{base64.b64encode(corners).decode()}"
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
        "materials": [{"name": "Quad", "pbrMetallicRoughness": {"metallicFactor": 0}}],
        "accessors": [{"bufferView": 0, **positions}],
        "bufferViews": [{"buffer": 0, "byteLength": len(corners)}],
        "buffers": [{"uri": uri, "byteLength": len(corners)}],
    }
    path.write_text(json.dumps(document))
    return path
