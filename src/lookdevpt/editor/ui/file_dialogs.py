"""The system's file dialogs, which stay open while the window goes on drawing."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from imgui_bundle import imgui, portable_file_dialogs

from lookdevpt.editor.ui import theme, widgets

_LINUX_HELPERS = ("zenity", "kdialog", "matedialog", "qarma")


@dataclass
class _Question:
    title: str
    path: str
    saving: bool
    then: Callable[[str], object]
    native: portable_file_dialogs.open_file | portable_file_dialogs.save_file | None = None


class FileDialogs:
    """One at a time. A Linux desktop with no program for them gets a field in which to type the path."""

    def __init__(self) -> None:
        self._question: _Question | None = None
        self._folder = Path.cwd()

    def open(self, title: str, suffixes: Sequence[str], then: Callable[[str], object], near: str = "") -> None:
        folder = Path(near).parent if near else self._folder
        self._ask(_Question(title, f"{folder}/", False, then), suffixes)

    def save(self, title: str, name: str, suffixes: Sequence[str], then: Callable[[str], object]) -> None:
        """`name` may be a whole path. The first suffix is added to an answer that has none of them."""

        def complete(path: str) -> None:
            if path.lower().endswith(tuple(suffixes)):
                then(path)
            elif os.path.lexists(path + suffixes[0]):  # asked again, since the dialog gave no warning for this name
                self.save(title, Path(path).name + suffixes[0], suffixes, then)
            else:
                then(path + suffixes[0])

        self._ask(_Question(title, str(self._folder / name), True, complete), suffixes)

    def _ask(self, question: _Question, suffixes: Sequence[str]) -> None:
        self.close()
        if sys.platform in ("win32", "darwin") or any(map(shutil.which, _LINUX_HELPERS)):
            patterns = " ".join(f"*{spelling}" for suffix in suffixes for spelling in (suffix, suffix.upper()))
            dialog = portable_file_dialogs.save_file if question.saving else portable_file_dialogs.open_file
            start = question.path.encode(errors="replace").decode()
            question.native = dialog(question.title, start, [" ".join(suffixes), patterns, "All files", "*"])
        self._question = question

    def close(self) -> None:
        if self._question and self._question.native:
            self._question.native.kill()
        self._question = None

    def draw(self) -> None:
        question = self._question
        if question is None:
            return
        answer = _native_answer(question.native) if question.native else _typed_answer(question)
        if answer is not None:
            self._question = None
        if answer:
            self._folder = Path(answer).absolute().parent
            question.then(answer)


def _native_answer(dialog: portable_file_dialogs.open_file | portable_file_dialogs.save_file) -> str | None:
    """None while it is open, and "" if it was cancelled."""
    if not dialog.ready(0):
        return None
    result = dialog.result()
    return result if isinstance(result, str) else next(iter(result), "")


def _typed_answer(question: _Question) -> str | None:
    if not widgets.begin_modal(question.title, 36):
        return None
    if imgui.is_window_appearing():
        imgui.set_keyboard_focus_here()
    imgui.set_next_item_width(-imgui.FLT_MIN)
    start = question.path.encode(errors="replace").decode()
    entered, question.path = imgui.input_text("##path", start, imgui.InputTextFlags_.enter_returns_true)
    path = os.path.expanduser(question.path.strip().strip("\"'"))  # noqa: PTH111 (Path's raises for an unknown user)
    replaces = question.saving and os.path.isfile(path)  # noqa: PTH113 (Path's raises for a name that is too long)
    if replaces:
        widgets.note("This file exists, and will be replaced.", theme.WARNING)
    widgets.note("Install zenity or kdialog to browse for files.")
    answer = None
    if widgets.button("Save" if question.saving else "Open", primary=True, width=widgets.em(6)) or entered:
        answer = path
    imgui.same_line()
    if widgets.button("Cancel", width=widgets.em(6)) or imgui.is_key_pressed(imgui.Key.escape):
        answer = ""
    if answer is not None:
        imgui.close_current_popup()
    imgui.end_popup()
    return answer
