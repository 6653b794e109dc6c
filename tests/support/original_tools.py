"""The 36 tools that clients of D3D12LookDevPT may call."""

ORIGINAL_READS = (
    *("get_stats", "get_state", "list_materials", "list_debug_views", "list_render_modes", "get_diagnostics"),
    *("capture_viewport", "validate_action"),
)
ORIGINAL_MUTATIONS = (
    *("run_actions", "capture_debug_pack", "reset_accumulation", "reset_denoise_history", "reset_reservoirs"),
    *("reset_camera_view", "set_camera_speed", "fit_camera_to_scene", "set_display_resolution", "load_project"),
    *("save_project", "save_project_as", "set_scene", "set_camera", "set_material", "set_material_texture"),
    *("reset_material", "save_material_variant", "apply_material_variant", "delete_material_variant"),
    *("set_material_view", "set_color_management", "set_lighting", "set_path_tracing", "set_quality", "set_restir"),
    *("set_denoise", "set_view"),
)
