"""The docked window. It reads the engine's snapshots, and makes every edit by submitting an action."""
