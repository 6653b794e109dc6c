"""The scene on the device: geometry, ray queries, textures and materials."""
