"""The dockable panels, each a callable that draws its contents."""
