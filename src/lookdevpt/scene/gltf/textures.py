"""Decodes the images that a glTF file's materials use: each once, several at a time."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lookdevpt.scene.gltf.container import Container, is_data_uri
from lookdevpt.scene.gltf.schema import lookup
from lookdevpt.scene.images import count_pixels, decode_image
from lookdevpt.scene.model import Image
from lookdevpt.scene.reading import UnreadableError, quoted
from lookdevpt.storage import describe_error

MAX_SCENE_PIXELS = 2**31  # 8 GiB decoded

_TEXTURE_FOLDERS = ("", "textures/")  # where a bare file name is tried; letter case does not matter


@dataclass(frozen=True)
class MissingImage:
    reference: str


@dataclass(frozen=True, eq=False)
class _Encoded:
    content: Path | memoryview
    source: str
    pixel_count: int


def decode_images(
    container: Container, indices: Iterable[int], warn: Callable[[str], None]
) -> dict[int, Image | MissingImage]:
    """The images at `indices` of the file's list. One that cannot be read earns a warning."""
    images: dict[int, Image | MissingImage] = {}

    def give_up(index: int, error: Exception) -> None:
        reference = _reference(container, index)
        warn(f"The texture {quoted(reference)} is left out: {describe_error(error)}.")
        images[index] = MissingImage(reference)

    wanted: dict[int, _Encoded] = {}
    by_origin: dict[object, _Encoded] = {}
    for index in sorted(set(indices)):
        try:
            origin, content = _find(container, index)
            if origin not in by_origin:
                source = str(content) if isinstance(content, Path) else _reference(container, index)
                by_origin[origin] = _Encoded(content, source, count_pixels(content))
            wanted[index] = by_origin[origin]
        except (UnreadableError, OSError) as error:
            give_up(index, error)
    if (total := sum(encoded.pixel_count for encoded in by_origin.values())) > MAX_SCENE_PIXELS:
        raise UnreadableError(f"its textures have {total:,} pixels in all, and the limit is {MAX_SCENE_PIXELS:,}")

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "lookdevpt-decode")
    try:
        jobs = {encoded: pool.submit(decode_image, encoded.content, encoded.source) for encoded in by_origin.values()}
        for index, encoded in wanted.items():
            try:
                images[index] = jobs[encoded].result()
            except (UnreadableError, OSError) as error:
                give_up(index, error)
    finally:
        pool.shutdown(cancel_futures=True)
    return images


def _find(container: Container, index: int) -> tuple[object, Path | memoryview]:
    """A key that is equal for images with the same origin, and the image's file or bytes."""
    image = lookup(container.document.images, index, "image")
    if image.buffer_view is not None:
        return image.buffer_view, container.view(image.buffer_view)
    if image.uri is None:
        raise UnreadableError("it has neither a URI nor a buffer view")
    content = container.resolve(image.uri, also_in=_TEXTURE_FOLDERS)
    return content.resolve() if isinstance(content, Path) else image.uri, content


def _reference(container: Container, index: int) -> str:
    images = container.document.images
    image = images[index] if index < len(images) else None
    if image and image.uri and not is_data_uri(image.uri):
        return image.uri.encode(errors="replace").decode()
    # Names need not be unique, and the index is.
    return f"{container.path}#{index}" + (f":{image.name}" if image and image.name else "")
