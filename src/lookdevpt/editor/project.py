"""Opening, saving, recovering and quitting, with a question before any of them loses work."""

from collections.abc import Callable
from pathlib import Path

from imgui_bundle import imgui

from lookdevpt.actions.project.layout import PROJECT_SUFFIX
from lookdevpt.editor import files
from lookdevpt.editor.desk import Desk
from lookdevpt.editor.preferences import FileKind
from lookdevpt.editor.ui import theme, widgets
from lookdevpt.engine.autosave import Recovery
from lookdevpt.engine.requests import Reply
from lookdevpt.scene.load import SCENE_SUFFIXES

_Step = Callable[[], object]


def kind_of(path: str) -> FileKind | None:
    """What a dropped file is. An ordinary image is more likely a texture that missed its slot than a sky."""
    suffix = Path(path).suffix.lower()
    if suffix == ".json":
        return "project"
    if suffix in SCENE_SUFFIXES:
        return "scene"
    return "environment" if suffix in (".hdr", ".exr") else None


class Project:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._interrupted: _Step | None = None  # what goes on once the person has decided about unsaved work
        self._recoveries: list[Recovery] = []
        self.quitting = False
        desk.background.run(desk.engine.recoverable, self._recoveries.extend)

    def choose(self, kind: FileKind) -> None:
        desk = self._desk
        if kind == "environment":
            files.choose_environment(desk)
        elif kind == "scene":
            desk.dialogs.open("Open Scene", SCENE_SUFFIXES, lambda path: self.open(kind, path), desk.look.scene_path)
        else:
            desk.dialogs.open(
                "Open Project", (".json",), lambda path: self.open(kind, path), desk.snapshot.project_path
            )

    def open(self, kind: FileKind, path: str, then: _Step | None = None) -> None:
        desk = self._desk

        def opened(reply: Reply) -> None:
            desk.preferences.remember(kind, desk.look.scene_path if kind == "scene" else desk.snapshot.project_path)
            desk.edits.announce(reply)
            if then:
                then()

        if kind == "environment":
            files.open_environment(desk, path)
        else:
            tool = "set_scene" if kind == "scene" else "load_project"
            self._when_safe(lambda: desk.edits.run(tool, {"path": path}, opened))

    def open_dropped(self, paths: list[str]) -> None:
        """A scene and an environment map may be dropped together."""
        by_kind = {kind_of(path): path for path in reversed(paths)}

        def open_environment() -> None:
            if "environment" in by_kind:
                self.open("environment", by_kind["environment"])

        if "project" in by_kind:
            self.open("project", by_kind["project"], open_environment)
        elif "scene" in by_kind:
            self.open("scene", by_kind["scene"], open_environment)
        elif "environment" in by_kind:
            open_environment()
        elif paths:
            self._desk.notices.error(
                f"{Path(paths[0]).name} is not a scene, a project or an HDRI. "
                "To use a texture, drop it on a slot in the Material panel's Textures tab."
            )

    def save(self, then: _Step | None = None) -> None:
        if self._desk.snapshot.project_path:
            self._desk.edits.run("save_project", {}, lambda reply: self._saved(reply, then))
        else:
            self.save_as(then)

    def save_as(self, then: _Step | None = None) -> None:
        desk = self._desk
        beside_scene = Path(desk.look.scene_path).parent / (files.project_name(desk) + PROJECT_SUFFIX)
        desk.dialogs.save(
            "Save Project As",
            desk.snapshot.project_path or str(beside_scene),
            (PROJECT_SUFFIX, ".json"),
            lambda path: desk.edits.run("save_project_as", {"path": path}, lambda reply: self._saved(reply, then)),
        )

    def _saved(self, reply: Reply, then: _Step | None) -> None:
        self._desk.preferences.remember("project", self._desk.snapshot.project_path)
        self._desk.edits.announce(reply)
        if then:
            then()

    def quit(self) -> None:
        def leave() -> None:
            self.quitting = True

        self._when_safe(leave)

    def _when_safe(self, step: _Step) -> None:
        if self._desk.engine.snapshot.dirty:
            self._interrupted = step
        else:
            step()

    @property
    def has_question(self) -> bool:
        return bool(self._interrupted or self._recoveries)

    def draw_question(self) -> None:
        if self._interrupted:
            self._ask_about_unsaved_work(self._interrupted)
        elif self._recoveries:
            self._offer_recovery(self._recoveries[0])

    def _ask_about_unsaved_work(self, step: _Step) -> None:
        words = f"Save the changes to {files.project_name(self._desk)} first?"
        answer = _ask("Unsaved Changes", words, "Otherwise they are lost.", ("Save", "Don't Save", "Cancel"))
        if answer:
            self._interrupted = None
        if answer == "Save":
            self.save(step)
        elif answer == "Don't Save":
            step()
            if self.quitting:
                self._desk.engine.discard_unsaved()

    def _offer_recovery(self, recovery: Recovery) -> None:
        desk = self._desk
        name = Path(recovery.project_path or recovery.scene_path).name or "the preview object"
        when = f"It was kept at {recovery.saved_at.astimezone():%H:%M on %Y-%m-%d}."
        answer = _ask("Recover Work", f"There is unsaved work on {name}.", when, ("Recover", "Discard", "Later"))
        if answer == "Discard":
            desk.background.run(self._recoveries.pop(0).discard)
        elif answer:
            self._recoveries.clear()
        if answer == "Recover":
            desk.edits.follow(desk.engine.recover(recovery), desk.edits.announce)


def _ask(title: str, words: str, detail: str, answers: tuple[str, ...]) -> str:
    """The answer that was clicked, if any. Escape gives the last."""
    if not widgets.begin_modal(title, 25):
        return ""
    widgets.note(words, theme.TEXT)
    widgets.note(detail)
    imgui.spacing()
    chosen, width = answers[-1] if imgui.is_key_pressed(imgui.Key.escape) else "", widgets.share(len(answers))
    for place, answer in enumerate(answers):
        if place:
            imgui.same_line()
        if widgets.button(answer, primary=place == 0, width=width):
            chosen = answer
    if chosen:
        imgui.close_current_popup()
    imgui.end_popup()
    return chosen
