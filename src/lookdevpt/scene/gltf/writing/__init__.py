"""From a Scene to a GLB file."""
