"""capture_viewport: the picture, as soon as it shows every change made before the call."""

from concurrent.futures import Future

from lookdevpt.engine.captures import LATEST_URI
from lookdevpt.engine.queue import Plan
from lookdevpt.engine.render_loop import Shot
from lookdevpt.engine.requests import Reply
from lookdevpt.engine.studio import await_picture
from lookdevpt.engine.tools.tool import Tool, ToolCall, ToolKind, in_background
from lookdevpt.errors import LookDevError
from lookdevpt.look.section import object_schema


def _plan(call: ToolCall) -> Plan:
    call.read({})
    look, shot = call.studio.snapshot.look, Shot()

    def carry_out() -> Future[Reply]:
        call.studio.shoot([(look, shot)])
        return in_background(lambda: _develop(call, shot, look.view.debug_view))

    return Plan(carry_out)


def _develop(call: ToolCall, shot: Shot, debug_view: int) -> Reply:
    try:
        picture = await_picture(call.request, shot.picture, "Rendering")
    except LookDevError as error:
        shot.picture.cancel()
        call.studio.note("capture", f"The capture failed. {error}")
        raise
    capture = call.studio.keep(picture, debug_view)
    height, width = picture.pixels.shape[:2]
    summary = f"Captured {capture.label} at {width} x {height}, {picture.samples} spp, as {capture.uri}."
    message = f"{summary} {picture.note}".strip()
    call.studio.note("capture", message)
    data = {"captureId": capture.id, "resource": LATEST_URI, "idResource": capture.uri, "mimeType": "image/png"}
    return Reply.success(message, {**data, "width": width, "height": height, "samples": picture.samples}, (capture,))


CAPTURE_VIEWPORT = Tool(
    "capture_viewport",
    "Capture Viewport",
    "Returns the viewport as a PNG, tone mapped and without any interface. It always shows the changes made before "
    "this call. The picture goes on refining after a change, so a later capture is cleaner; the result says how many "
    "samples a pixel (spp) it holds.",
    object_schema({}),
    ToolKind.QUEUED_READ,
    _plan,
    shows_picture=True,
)
