"""The 49 debug views, and the names that select them."""

from dataclasses import dataclass

from lookdevpt.errors import LookDevError
from lookdevpt.look.settings import Integer
from lookdevpt.look.wording import as_key, quoted, suggestion


@dataclass(frozen=True)
class DebugView:
    id: int
    label: str
    key: str


_LABELS = (
    "Final",
    "Base Color",
    "World Normal",
    "Normal Texture",
    "Roughness",
    "Metallic",
    "Emissive",
    "Hit Distance",
    "Direct NEE",
    "Indirect",
    "Bounce Count",
    "Accumulation Samples",
    "Sky",
    "Reservoir Weight",
    "Temporal Reuse",
    "Spatial Reuse",
    "Current Radiance",
    "Temporal Output",
    "History Length",
    "Variance",
    "Motion Vector",
    "Disocclusion Mask",
    "Denoised Indirect",
    "Denoise Delta",
    "Reservoir Age",
    "Reservoir Validity",
    "GI Reservoir Weight",
    "DI Reservoir Weight",
    "GI Temporal Reuse",
    "DI Temporal Reuse",
    "GI Spatial Reuse",
    "DI Spatial Reuse",
    "Diffuse Signal",
    "Specular Signal",
    "Emission / Sky",
    "Temporal Input",
    "Temporal Output Detail",
    "A-Trous Output",
    "Reactive Mask",
    "History Match",
    "History Confidence",
    "NRD World Normal",
    "NRD Roughness",
    "NRD Linear View-Z",
    "NRD 2.5D Motion",
    "NRD Disocclusion / History",
    "NRD Input Validation",
    "TAA History Length",
    "TAA History Acceptance",
)

DEBUG_VIEWS = tuple(DebugView(index, label, as_key(label)) for index, label in enumerate(_LABELS))

_OTHER_NAMES = {"direct_signal": 8, "indirect_signal": 9, "residual_signal": 34}
_BY_KEY = {view.key: view for view in DEBUG_VIEWS} | {key: DEBUG_VIEWS[index] for key, index in _OTHER_NAMES.items()}
_BY_ID = {str(view.id): view for view in DEBUG_VIEWS}


def find_debug_view(given: object, where: str = "The debug view") -> DebugView:
    """The view with this id, label or key."""
    if isinstance(given, int | float) and not isinstance(given, bool) and given in range(len(DEBUG_VIEWS)):
        return DEBUG_VIEWS[int(given)]
    if isinstance(given, str) and (view := _BY_ID.get(given) or _BY_KEY.get(as_key(given))):
        return view
    hint = suggestion(given, _BY_KEY) if isinstance(given, str) else ""
    raise LookDevError(
        f"{where} must be an id from 0 to {len(DEBUG_VIEWS) - 1}, or a label or key from list_debug_views, "
        f"not {quoted(given)}.{hint}"
    )


class DebugViewId(Integer):
    """An id, which is clamped, or a name."""

    def read(self, given: object, where: str, notes: list[str]) -> int:
        return find_debug_view(given, where).id if isinstance(given, str) else super().read(given, where, notes)
