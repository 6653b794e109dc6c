"""Notices when the files behind a set of assets change on disk."""

from collections.abc import Iterable
from pathlib import Path

_Stamp = tuple[int, int] | None  # time of last change and size, or None for no file


class FileWatch:
    """Polls, since that works alike on every system and on network drives."""

    def __init__(self) -> None:
        self._reported: dict[str, _Stamp] = {}
        self._last_seen: dict[str, _Stamp] = {}

    def changes(self, paths: Iterable[str]) -> frozenset[str]:
        """The files that changed, once none has for a whole interval: an export writes several, and takes a while."""
        now = {path: _stamp(path) for path in paths}
        settled = all(self._last_seen.get(path, stamp) == stamp for path, stamp in now.items())
        before = {path: self._reported.get(path, stamp) for path, stamp in now.items()}
        self._last_seen, self._reported = now, now if settled else before
        return frozenset(path for path in now if settled and now[path] != before[path])


def _stamp(path: str) -> _Stamp:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size
