"""Roboto and Font Awesome, which come with imgui-bundle, backed by the system's fonts for other scripts."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import imgui_bundle
from imgui_bundle import imgui

SIZE = 15.0

_BUNDLED = Path(imgui_bundle.__file__).parent / "assets" / "fonts"
_LANGUAGES = ("ja", "zh-cn", "ko", "th", "hi", "ar", "he")
_WINDOWS_FONTS = ("YuGothM.ttc", "meiryo.ttc", "msyh.ttc", "malgun.ttf", "LeelawUI.ttf", "Nirmala.ttc", "segoeui.ttf")
_MAC_FONTS = ("ヒラギノ角ゴシック W3.ttc", "AppleSDGothicNeo.ttc", "Supplemental/Arial Unicode.ttf")
_OUTLINE_FONTS = (".ttf", ".ttc", ".otf")


def load() -> None:
    """ImGui draws a glyph when it is first needed, from the first merged font that has it."""
    atlas = imgui.get_io().fonts
    atlas.add_font_from_file_ttf(str(_BUNDLED / "Roboto" / "Roboto-Regular.ttf"), SIZE)
    _merge(_BUNDLED / "Font_Awesome_6_Free-Solid-900.otf", 0, 0.8 * SIZE)
    for path, index in dict.fromkeys(_system_fonts()):
        if path.suffix.lower() in _OUTLINE_FONTS and os.access(path, os.R_OK):
            _merge(path, index, 1.1 * SIZE)
    atlas.add_font_from_file_ttf(str(_BUNDLED / "Roboto" / "Roboto-Bold.ttf"), SIZE)
    _merge(_BUNDLED / "Font_Awesome_6_Free-Solid-900.otf", 0, 0.8 * SIZE)


@contextmanager
def bold() -> Iterator[None]:
    """For the editor's own headings: this face has no fallback for other scripts."""
    imgui.push_font(imgui.get_io().fonts.fonts[1], 0)
    yield
    imgui.pop_font()


def _merge(path: Path, index: int, size: float) -> None:
    config = imgui.ImFontConfig()
    config.merge_mode, config.font_no = True, index
    imgui.get_io().fonts.add_font_from_file_ttf(str(path), size, config)


def _system_fonts() -> Iterator[tuple[Path, int]]:
    """Files, each with the number of the face in it."""
    if sys.platform == "win32":
        yield from ((Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts", name), 0) for name in _WINDOWS_FONTS)
    elif sys.platform == "darwin":
        yield from ((Path("/System/Library/Fonts", name), 0) for name in _MAC_FONTS)
    else:
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            for language in _LANGUAGES:
                command = ["fc-match", "--format=%{index} %{file}", f"sans-serif:lang={language}"]
                index, path = subprocess.check_output(command, timeout=5).split(b" ", 1)
                yield Path(os.fsdecode(path)), int(index) & 0xFFFF
