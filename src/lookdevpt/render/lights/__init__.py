"""The light sources, and next-event estimation over them."""
