"""From the materials that a file describes to SourceMaterials with decoded textures, for every format."""
