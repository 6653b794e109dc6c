"""The glTF 2.0 and GLB importer."""
