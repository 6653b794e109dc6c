"""From a .gltf or .glb file to a Scene."""

from collections import Counter
from pathlib import Path

from lookdevpt.scene.assemble import assemble
from lookdevpt.scene.gltf.accessors import Accessors
from lookdevpt.scene.gltf.container import SUPPORTED_EXTENSIONS, Container
from lookdevpt.scene.gltf.materials import read_materials
from lookdevpt.scene.gltf.meshes import place_primitives, read_part
from lookdevpt.scene.gltf.nodes import place_nodes, read_cameras
from lookdevpt.scene.model import Finding, Scene
from lookdevpt.scene.reading import Warnings, quoted


def import_gltf(path: Path) -> Scene:
    container = Container(path)
    document = container.document
    warnings = Warnings()
    for extension in document.extensions_used:
        if extension not in SUPPORTED_EXTENSIONS:
            warnings.add(f"The glTF extension {quoted(extension)} is not supported and is ignored.")
    if document.animations:
        warnings.add("Animations are ignored.")

    accessors = Accessors(container)
    nodes = place_nodes(document)
    primitives = place_primitives(document, accessors, nodes, warnings.add)
    geometry = assemble((read_part(placed, accessors) for placed in primitives), warnings.add)
    cameras = read_cameras(document, nodes, warnings.add)

    mesh_counts: Counter[int] = Counter()
    for placed in primitives:
        mesh_counts[placed.material] += len(placed.transforms)
    materials = read_materials(container, mesh_counts, warnings.add)
    findings = tuple(Finding("ignored_feature", sentence) for sentence in warnings.sentences())
    return Scene(str(path), geometry, materials, cameras, findings=findings)
