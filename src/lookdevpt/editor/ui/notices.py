"""Messages in the corner of the picture. News fades by itself; an error stays until it is dismissed."""

import time
from dataclasses import dataclass, field

from imgui_bundle import ImVec2, imgui
from imgui_bundle import icons_fontawesome_6 as icons

from lookdevpt.editor.ui import theme, widgets

_MOST_SHOWN = 3
_SECONDS_TO_NOTICE = 3.0
_CHARACTERS_READ_A_SECOND = 25


@dataclass(frozen=True)
class _Notice:
    words: str
    is_error: bool
    posted: float = field(default_factory=time.monotonic, compare=False)

    @property
    def expired(self) -> bool:
        lifetime = _SECONDS_TO_NOTICE + len(self.words) / _CHARACTERS_READ_A_SECOND
        return not self.is_error and time.monotonic() - self.posted > lifetime


class Notices:
    def __init__(self) -> None:
        self._shown: list[_Notice] = []

    def tell(self, words: str) -> None:
        self._add(_Notice(words, False))

    def error(self, words: str) -> None:
        self._add(_Notice(words, True))

    def _add(self, notice: _Notice) -> None:
        errors = [each for each in self._shown if each.is_error]
        if notice.words not in [each.words for each in errors]:
            self._shown = [*errors, notice][-_MOST_SHOWN:]

    def draw(self, bottom_left: ImVec2, room: float) -> None:
        self._shown = [notice for notice in self._shown if not notice.expired]
        if not self._shown:
            return
        width = min(widgets.em(30), room)
        with widgets.card("notices", bottom_left, ImVec2(0, 1), width):
            for index, notice in enumerate(tuple(self._shown)):
                if index:
                    imgui.separator()
                icon = icons.ICON_FA_CIRCLE_EXCLAMATION if notice.is_error else icons.ICON_FA_CIRCLE_INFO
                widgets.text(icon, theme.ERROR if notice.is_error else theme.ACCENT)
                imgui.same_line()
                imgui.push_text_wrap_pos(width - widgets.em(2.5))
                widgets.text(notice.words)
                imgui.pop_text_wrap_pos()
                imgui.same_line(width - widgets.em(2.2))
                if imgui.small_button(f"{icons.ICON_FA_XMARK}###Dismiss {index}"):
                    self._shown.remove(notice)
