"""Where per-user files live, how files are written, and how a path saved on another system is found on this one."""

import os
import re
import secrets
import stat
import unicodedata
from contextlib import suppress
from pathlib import Path

import platformdirs

from lookdevpt.errors import LookDevError

Listings = dict[Path, dict[str, list[str]]]  # each folder's entries, by their folded names

_APP = "lookdevpt"
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


def config_dir() -> Path:
    """The folder for settings and presets. Like the two below, it may not exist yet."""
    return _moved_by("LOOKDEVPT_HOME") or platformdirs.user_config_path(_APP, appauthor=False)


def state_dir() -> Path:
    """The folder for what a running renderer leaves for others to find."""
    return _moved_by("LOOKDEVPT_HOME") or platformdirs.user_state_path(_APP, appauthor=False)


def cache_dir() -> Path:
    """The folder for what can be downloaded again."""
    if cache := _moved_by("LOOKDEVPT_CACHE"):
        return cache
    if home := _moved_by("LOOKDEVPT_HOME"):
        return home / "cache"
    return platformdirs.user_cache_path(_APP, appauthor=False)


def _moved_by(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def write_atomically(path: str | Path, data: bytes, *, private: bool = False) -> None:
    """Replaces the file whole or not at all, creating its folder. Only the owner can read a private file."""
    try:
        # Resolved, so that a symbolic link stays one.
        _replace(Path(os.path.realpath(path)), data, private)
    except (OSError, ValueError) as error:
        raise LookDevError(f"Cannot write {str(path)!r}: {describe_error(error)}.") from error


def _replace(target: Path, data: bytes, private: bool) -> None:
    exists = target.exists()
    if exists and not target.is_file():
        raise ValueError("it is a folder" if target.is_dir() else "it is not a regular file")
    if exists and not os.access(target, os.W_OK):
        raise ValueError("it is read-only")
    target.parent.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
    draft = target.with_name(f".{_APP}-{secrets.token_hex(8)}.tmp")
    mode = 0o600 if private else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if exists and not private:
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def describe_error(error: Exception) -> str:
    """The cause alone, for a message that already names the file."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    return str(error).rstrip(".") or type(error).__name__


def is_url(reference: str) -> bool:
    return _URL.match(reference) is not None


def find_file(reference: str, base: Path, listings: Listings | None = None) -> Path | None:
    """The regular file that `reference` names, relative to the folder `base` unless it is absolute.

    Backslashes, letter case and Unicode normal form may differ from the name on disk. An exact match wins.
    Calls that share `listings` read each folder once.
    """
    listings = {} if listings is None else listings
    if not reference or is_url(reference):
        return None
    try:
        for spelling in (reference, reference.replace("\\", "/")):
            path = (base / spelling).absolute()
            if path.is_file():
                return path
        candidates = [Path(path.anchor)]
        for part in path.parts[1:]:
            # By real folder, so that "a/../a/.." beside an "A" cannot double the list at each step.
            matches = (entry for folder in candidates for entry in _entries_like(folder, part, listings))
            candidates = list(dict.fromkeys(entry.resolve() if part == ".." else entry for entry in matches))[:16]
        return next((candidate for candidate in candidates if candidate.is_file()), None)
    except (OSError, ValueError, RuntimeError):
        return None


def _entries_like(folder: Path, name: str, listings: Listings) -> list[Path]:
    if folder not in listings:
        listings[folder] = {}
        with suppress(OSError):
            for entry in sorted(entry.name for entry in folder.iterdir()):
                listings[folder].setdefault(_folded(entry), []).append(entry)
    exact = [folder / name] if (folder / name).exists() else []
    return exact + [folder / entry for entry in listings[folder].get(_folded(name), ()) if entry != name]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
