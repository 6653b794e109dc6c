"""The kinds of DDS file that Pillow does not decode, or cuts to 8 bits."""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookdevpt.scene.reading import UnreadableError

HEADER_BYTES = 148

_FOUR_CC, _DXGI = 84, 128
_BC6H = (95, 96)
_OTHER_8_BIT = (72, 75, 78, 87, 88, 91, 93)  # BC1 to BC3 marked as sRGB, and BGRA
_DXGI_FLOATS = {2: "<f4", 10: "<f2"}
_LEGACY_FLOATS = {116: "<f4", 113: "<f2"}


@dataclass(frozen=True)
class FloatLayout:
    """Where uncompressed floating-point RGBA lies in a file."""

    width: int
    height: int
    dtype: str
    offset: int

    def read(self, content: bytes | memoryview) -> NDArray[np.float32]:
        count = self.width * self.height * 4
        if count == 0 or self.offset + count * np.dtype(self.dtype).itemsize > len(content):
            raise UnreadableError("the image is truncated or damaged")
        values = np.frombuffer(content, self.dtype, count, self.offset)
        return values.astype(np.float32).reshape(self.height, self.width, 4)


def float_layout(header: bytes) -> FloatLayout | None:
    if not header.startswith(b"DDS ") or len(header) < _DXGI:
        return None
    height, width = struct.unpack_from("<II", header, 12)
    if dtype := _DXGI_FLOATS.get(_dxgi_format(header)):
        return FloatLayout(width, height, dtype, HEADER_BYTES)
    if dtype := _LEGACY_FLOATS.get(struct.unpack_from("<I", header, _FOUR_CC)[0]):
        return FloatLayout(width, height, dtype, _DXGI)
    return None


def is_beyond_pillow(header: bytes) -> bool:
    return header.startswith(b"DDS ") and _dxgi_format(header) in _BC6H + _OTHER_8_BIT


def _dxgi_format(header: bytes) -> int:
    return int.from_bytes(header[_DXGI : _DXGI + 4], "little") if header[_FOUR_CC : _FOUR_CC + 4] == b"DX10" else 0
