"""Reads textures and environment maps."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from lookdevpt.scene.model import EnvironmentMap, Image
from lookdevpt.scene.reading import UnreadableError, locate, reading
from lookdevpt.storage import describe_error

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tga", ".dds", ".hdr", ".bmp", ".exr")
MAX_IMAGE_PIXELS = 16384 * 8192
MAX_RADIANCE = 1e12  # far above any sun, and small enough that sums over a map stay finite in single precision

# Named, so that a file's content cannot select one of the libraries' many other decoders.
_PILLOW_FORMATS = ("PNG", "JPEG", "DDS", "BMP", "WEBP", "TGA")
_DEEP_FORMATS = {b"#?": "hdr", b"\x76\x2f\x31\x01": "exr", b"\x89PNG": "png", b"DDS ": "dds"}
_TOO_LARGE = f"it has more than {MAX_IMAGE_PIXELS:,} pixels (16384 x 8192)"


def load_image(path: str | Path) -> Image:
    """Reads a texture, or raises a LookDevError that names the file and the cause."""
    with reading("image", path):
        file = locate(path, IMAGE_SUFFIXES)
        return decode_image(file, str(file))


def load_environment(path: str | Path) -> EnvironmentMap:
    """Reads a lat-long map as linear radiance, or raises a LookDevError that names the file and the cause."""
    with reading("environment map", path):
        file = locate(path, IMAGE_SUFFIXES)
        if _deep_format(file):
            rgba, linear = _read_deep(file)
            rgb = np.ascontiguousarray(rgba[..., :3])
        else:
            rgb, linear = _read_8_bit(file)[..., :3] / np.float32(255), False
        if not linear:
            rgb = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        return EnvironmentMap(str(file), _usable_radiance(rgb))


def decode_image(content: Path | memoryview, source: str) -> Image:
    """Decodes a texture from a file or from embedded bytes. Raises UnreadableError or OSError."""
    if _is_float_file(content):
        assert isinstance(content, Path)
        rgba, linear = _read_deep(content)
        return Image(source, np.rint(np.nan_to_num(rgba).clip(0, 1) * 255).astype(np.uint8), linear)
    return Image(source, _read_8_bit(content))


def count_pixels(content: Path | memoryview) -> int:
    """How many pixels `decode_image` would make, from the header alone."""
    if _is_float_file(content):
        assert isinstance(content, Path)
        with _open_deep(content) as reader:
            return reader.spec().width * reader.spec().height
    with _open_8_bit(content) as (image, _):
        return image.width * image.height


def _is_float_file(content: Path | memoryview) -> bool:
    return isinstance(content, Path) and _deep_format(content) in ("hdr", "exr")


def _usable_radiance(rgb: NDArray[np.float32]) -> NDArray[np.float32]:
    # A sun that overflowed a half float is still the brightest thing in the map.
    brightest = np.max(rgb, where=np.isfinite(rgb), initial=0.0)
    np.nan_to_num(rgb, copy=False, nan=0.0, posinf=brightest, neginf=0.0)
    return np.clip(rgb, 0.0, MAX_RADIANCE, out=rgb)


@contextmanager
def _open_8_bit(content: Path | memoryview) -> Iterator[tuple[PIL.Image.Image, bytes]]:
    """The undecoded image and the first bytes of its file."""
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        header = file.read(18)
        try:
            with PIL.Image.open(file, formats=_PILLOW_FORMATS) as image:
                if image.width * image.height > MAX_IMAGE_PIXELS:
                    raise UnreadableError(_TOO_LARGE)
                yield image, header
        except (UnreadableError, MemoryError):
            raise
        except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning) as error:
            raise UnreadableError(_TOO_LARGE) from error
        except PIL.UnidentifiedImageError as error:
            raise UnreadableError("it is not an image of a supported kind, or its header is damaged") from error
        except Exception as error:  # Pillow's decoders report bad data with half a dozen unrelated types
            raise UnreadableError(f"the image is truncated or damaged ({describe_error(error)})") from error


def _read_8_bit(content: Path | memoryview) -> NDArray[np.uint8]:
    with _open_8_bit(content) as (image, header):
        if image.mode.startswith("I"):
            return _from_16_bit_grey(np.asarray(image), image.info.get("transparency"))
        if image.format == "TGA" and header[16] == 32 and header[17] & 0x0F == 0:
            # The header declares no alpha bits, so the fourth byte is padding.
            return np.asarray(image.convert("RGB").convert("RGBA"))
        pixels = np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))
        return _with_normal_z(pixels) if getattr(image, "pixel_format", None) in ("BC5", "BC5S") else pixels


def _from_16_bit_grey(grey: NDArray[np.integer], transparent: int | None) -> NDArray[np.uint8]:
    # Pillow's own conversion clips at 255 instead of scaling.
    pixels = np.full((*grey.shape, 4), 255, np.uint8)
    pixels[..., :3] = ((grey.astype(np.uint32) + 128) // 257)[..., None]
    if transparent is not None:
        pixels[grey == transparent, 3] = 0
    return pixels


def _with_normal_z(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """BC5 stores a normal's X and Y only."""
    xy = pixels[..., :2] / np.float32(127.5) - 1
    rebuilt = pixels.copy()
    rebuilt[..., 2] = np.rint(127.5 * (1 + np.sqrt(np.maximum(0, 1 - (xy * xy).sum(axis=-1)))))
    return rebuilt


def _deep_format(file: Path) -> str | None:
    """The format, by content, if it is one that can hold more than Pillow's 8 bits a channel."""
    with file.open("rb") as stream:
        header = stream.read(4)
    return next((name for magic, name in _DEEP_FORMATS.items() if header.startswith(magic)), None)


@contextmanager
def _open_deep(file: Path) -> Iterator[Any]:
    import OpenImageIO  # slow to import, and most scenes never need it

    hints = OpenImageIO.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    reader = OpenImageIO.ImageInput.open(str(file), hints)
    if reader is None:
        OpenImageIO.geterror()  # an unread error would be printed at exit
        raise UnreadableError("the image's header is truncated or damaged")
    try:
        spec = reader.spec()
        if spec.width * spec.height * max(spec.nchannels / 4, 1) > MAX_IMAGE_PIXELS:
            raise UnreadableError(_TOO_LARGE)
        if spec.deep or spec.depth > 1 or min(spec.width, spec.height, spec.nchannels) < 1:
            raise UnreadableError("it is not a flat, two-dimensional image")
        yield reader
    finally:
        reader.geterror()
        reader.close()


def _read_deep(file: Path) -> tuple[NDArray[np.float32], bool]:
    """RGBA, and whether the file held floating-point values, which are linear."""
    with _open_deep(file) as reader:
        spec = reader.spec()
        values = reader.read_image(0, 0, 0, min(spec.nchannels, 4), "float")
        if values is None:
            raise UnreadableError("the image is truncated or damaged")
        linear = str(spec.format) in ("half", "float", "double")
        alpha = spec.alpha_channel
    rgba = np.ones((*values.shape[:2], 4), np.float32)
    rgba[..., :3] = values[..., :3] if values.shape[2] >= 3 else values[..., :1]
    if 0 < alpha < values.shape[2]:
        rgba[..., 3] = values[..., alpha]
    return rgba, linear
