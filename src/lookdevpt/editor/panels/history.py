"""The History panel: one list of the person's and the agents' edits, and named checkpoints."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lookdevpt.editor.desk import Desk
from lookdevpt.editor.ui import theme, widgets
from lookdevpt.engine.requests import Actor

_ICONS = {Actor.PERSON: icons.ICON_FA_USER, Actor.AGENT: icons.ICON_FA_ROBOT, None: icons.ICON_FA_GEAR}
_AUTHORS = {Actor.PERSON: "You", Actor.AGENT: "An agent", None: "The renderer"}
_MOST_CHECKPOINT_ROWS = 5


def step(desk: Desk, operation: str, steps: int = 1) -> None:
    desk.edits.run("edit_history", {"operation": operation, "steps": steps}, desk.edits.announce)


class HistoryPanel:
    def __init__(self) -> None:
        self._name = ""

    def __call__(self, desk: Desk) -> None:
        history, width = desk.snapshot.history, widgets.share(2)
        if widgets.button("Undo", "Ctrl+Z", enabled=history.can_undo, width=width):
            step(desk, "undo")
        imgui.same_line()
        if widgets.button("Redo", "Ctrl+Shift+Z", enabled=history.can_redo, width=width):
            step(desk, "redo")
        self._checkpoints(desk)
        with widgets.well("entries"):
            for row in widgets.visible_rows(len(history.entries)):
                place = len(history.entries) - 1 - row
                entry, ahead = history.entries[place], place - history.position
                words, color = f"{_ICONS[entry.by]}  {entry.summary}", theme.MUTED if ahead > 0 else theme.TEXT
                clicked = widgets.list_item(f"entry {place}", words, not ahead, color=color, explained=True)
                if widgets.hovered_for_tooltip():
                    changes = map(str, entry.changes) if entry.changes else [entry.summary]
                    widgets.tooltip(f"{_AUTHORS[entry.by]}, at {entry.time.astimezone():%H:%M:%S}", *changes)
                if clicked and ahead:
                    step(desk, "redo" if ahead > 0 else "undo", abs(ahead))

    def _checkpoints(self, desk: Desk) -> None:
        self._name, entered = widgets.name_field("checkpoint", "Name of a checkpoint", self._name, "Keep")
        if entered:
            desk.edits.run("edit_history", {"operation": "checkpoint", "name": self._name.strip()})
            self._name = ""
        if checkpoints := desk.snapshot.history.checkpoints:
            with widgets.well("checkpoints", widgets.list_height(min(len(checkpoints), _MOST_CHECKPOINT_ROWS))):
                for place, each in enumerate(reversed(checkpoints)):
                    if widgets.list_item(
                        f"checkpoint {place}", f"{_ICONS[each.by]}  {each.name}", False, aside="restore"
                    ):
                        desk.edits.run("edit_history", {"operation": "restore", "name": each.name}, desk.edits.announce)
