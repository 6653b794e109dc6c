"""Every tool, in the order that clients see. A new one is a module in `tools/` and a line here."""

from lookdevpt.engine.tools import capture, debug_pack, edits, history, reads
from lookdevpt.engine.tools.tool import Tool

TOOLS: dict[str, Tool] = {
    tool.name: tool
    for tool in (
        reads.GET_STATS,
        reads.GET_STATE,
        reads.LIST_MATERIALS,
        reads.LIST_DEBUG_VIEWS,
        reads.LIST_RENDER_MODES,
        reads.GET_DIAGNOSTICS,
        capture.CAPTURE_VIEWPORT,
        edits.VALIDATE_ACTION,
        edits.RUN_ACTIONS,
        debug_pack.CAPTURE_DEBUG_PACK,
        *edits.ACTION_TOOLS,
        history.EDIT_HISTORY,
    )
}
