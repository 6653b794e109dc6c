"""Names for things by what they hold, so that a job knows its own samples and a worker the assets that it has."""

import hashlib
import io
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from lookdevpt.look.section import Section
from lookdevpt.scene.model import Assets, EnvironmentMap, Geometry, Image

Piece = Geometry | Image | EnvironmentMap  # the large parts of the assets

# Where a thing was read from, and what was said about it, are not part of what it holds.
_NOT_CONTENT = frozenset({"source", "files", "findings", "missing_textures", "scene_path", "environment_path"})
_digests: WeakKeyDictionary[Piece, str] = WeakKeyDictionary()


def digest(value: object) -> str:
    """The same in every process, for equal settings, arrays and assets."""
    if not isinstance(value, Piece):
        return _hashed(value)
    if value not in _digests:
        _digests[value] = _hashed(value)
    return _digests[value]


def _hashed(value: object) -> str:
    hasher = hashlib.sha256()

    def add(each: object) -> None:
        if isinstance(each, Piece) and each is not value:
            add(digest(each))
        elif isinstance(each, Image):
            add((each.pixels, each.linear))
        elif isinstance(each, np.ndarray):
            add((each.shape, each.dtype.str))
            hasher.update(np.ascontiguousarray(each).data)
        elif isinstance(each, Section) or is_dataclass(each):
            names = type(each).model_fields if isinstance(each, Section) else [field.name for field in fields(each)]
            add([getattr(each, name) for name in names if name not in _NOT_CONTENT])
        elif isinstance(each, Mapping):
            add(sorted(each.items(), key=lambda item: item[0]))
        elif isinstance(each, list | tuple):
            hasher.update(b"[%d" % len(each))
            for item in each:
                add(item)
        else:
            # A project reads 1 back as 1.0, and -0.0 is 0.
            whole = isinstance(each, float) and each.is_integer()
            hasher.update(b"%a," % (int(each) if whole else each))  # type: ignore[call-overload]

    add(value)
    return hasher.hexdigest()


@dataclass(frozen=True)
class Parcel:
    """Assets taken apart for a journey: their large pieces, and a pickle of the rest that names those by digest."""

    name: str
    outline: bytes
    pieces: Mapping[str, Piece]

    @classmethod
    def of(cls, assets: Assets) -> Self:
        pieces: dict[str, Piece] = {}

        class Outliner(pickle.Pickler):
            def persistent_id(self, value: Any) -> str | None:
                if not isinstance(value, Piece):
                    return None
                pieces[digest(value)] = value
                return digest(value)

        stream = io.BytesIO()
        Outliner(stream).dump(assets)
        return cls(digest(assets), stream.getvalue(), pieces)

    def portable(self, name: str) -> Piece:
        """A piece that needs none of this machine's files."""
        piece = self.pieces[name]
        return Image(piece.source, piece.pixels, piece.linear) if isinstance(piece, Image) else piece

    def assets(self) -> Assets:
        pieces = self.pieces

        class Assembler(pickle.Unpickler):
            def persistent_load(self, name: str) -> Piece:
                return pieces[name]

        return Assembler(io.BytesIO(self.outline)).load()
