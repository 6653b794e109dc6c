"""The window, its appearance and its widgets. Nothing here knows the engine."""
