"""The picture, and what the mouse and keys do in it."""
