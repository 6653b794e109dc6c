"""Opening an environment map and saving the picture: the file operations that can lose no work."""

from pathlib import Path

from lookdevpt.editor.desk import Desk
from lookdevpt.engine.requests import Reply
from lookdevpt.scene.image_output import write_png
from lookdevpt.scene.images import IMAGE_SUFFIXES

PROJECT_SUFFIX = ".lookdevpt.json"


def project_name(desk: Desk) -> str:
    """For the title, and for the names that dialogs propose."""
    if path := desk.snapshot.project_path:
        return Path(path).name.removesuffix(PROJECT_SUFFIX)
    return Path(desk.look.scene_path).stem or "Untitled"


def choose_environment(desk: Desk) -> None:
    near = desk.look.environment_path
    desk.dialogs.open("Open Environment Map", IMAGE_SUFFIXES, lambda path: open_environment(desk, path), near)


def open_environment(desk: Desk, path: str) -> None:
    def opened(reply: Reply) -> None:
        desk.preferences.remember("environment", desk.look.environment_path)
        desk.edits.announce(reply)

    desk.edits.run("set_lighting", {"environmentPath": path}, opened)


def save_picture(desk: Desk) -> None:
    def write(path: str, reply: Reply) -> None:
        pixels = reply.captures[0].pixels
        desk.background.run(lambda: write_png(path, pixels), lambda _: desk.notices.tell(f"Saved {path}."))

    def capture(path: str) -> None:
        desk.edits.run("capture_viewport", {}, lambda reply: write(path, reply))

    desk.dialogs.save("Save Picture", f"{project_name(desk)}.png", (".png",), capture)
