"""The tools that return a document as it stands."""

from lookdevpt.engine.requests import Reply
from lookdevpt.engine.tools.tool import Tool, ToolCall, ToolKind
from lookdevpt.look.section import object_schema


def _read(name: str, title: str, document: str, description: str) -> Tool:
    def answer(call: ToolCall) -> Reply:
        call.read({})
        return Reply(True, f"This is lookdevpt://{document}.", call.studio.snapshot.document(document))

    return Tool(name, title, description, object_schema({}), ToolKind.READ, answer)


GET_STATS = _read(
    "get_stats",
    "Get Statistics",
    "stats",
    "The device, picture size, frame times in milliseconds, memory, scene counts and frames accumulated.",
)
GET_STATE = _read(
    "get_state",
    "Get State",
    "state",
    "The current value of every setting but the materials (see list_materials): paths, camera, lighting, path tracing, "
    "denoiser and view, and under frameState how far the picture has converged. Start here. It shows a change as soon "
    "as that change is answered. The world is left-handed with Y up, and angles are radians.",
)
LIST_DEBUG_VIEWS = _read(
    "list_debug_views",
    "List Debug Views",
    "debug-views",
    "The id, label and key of each debug view, for set_view and capture_debug_pack.",
)
LIST_RENDER_MODES = _read(
    "list_render_modes", "List Render Modes", "render-modes", "The values that set_path_tracing takes as its mode."
)
GET_DIAGNOSTICS = _read(
    "get_diagnostics",
    "Get Diagnostics",
    "diagnostics",
    "The last messages about the scene's import, the project, captures, rendering faults and this server. Read it when "
    "a picture looks wrong: missing textures are named here.",
)
