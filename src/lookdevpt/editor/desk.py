"""What every part of the editor works with."""

from collections.abc import Callable

from lookdevpt.editor.edits import Edits
from lookdevpt.editor.preferences import Preferences
from lookdevpt.editor.ui.background import Background
from lookdevpt.editor.ui.file_dialogs import FileDialogs
from lookdevpt.editor.ui.notices import Notices
from lookdevpt.editor.ui.thumbnails import Thumbnails
from lookdevpt.engine.engine import Engine
from lookdevpt.look.framing import bounding_sphere
from lookdevpt.look.look import Look
from lookdevpt.scene.model import Assets


class Desk:
    """The snapshot is read once a frame, so that all panels show the same moment."""

    def __init__(self, engine: Engine, preferences: Preferences, wake: Callable[[], None]) -> None:
        self.engine, self.preferences, self.wake = engine, preferences, wake
        self.notices = Notices()
        self.edits = Edits(engine, self.notices.tell, self.notices.error)
        self.background = Background(self.notices.error, wake)
        self.thumbnails = Thumbnails(self.background)
        self.dialogs = FileDialogs()
        self.snapshot = engine.snapshot
        self.approvals = engine.approvals()
        self.dropped: list[str] = []  # files dropped in this frame, until the widget under the pointer takes them
        self.viewport_pixels = (1, 1)
        self.wanted_panel = ""  # to be brought to the front

    @property
    def look(self) -> Look:
        return self.snapshot.workspace.look

    @property
    def assets(self) -> Assets:
        return self.snapshot.workspace.assets

    @property
    def scene_radius(self) -> float:
        return bounding_sphere(self.assets.scene)[1]

    def refresh(self) -> None:
        deliver_answers = self.edits.take_answers()
        self.snapshot, self.approvals = self.engine.snapshot, self.engine.approvals()
        deliver_answers()
        self.background.poll()

    def close(self) -> None:
        self.dialogs.close()
        self.background.close()
