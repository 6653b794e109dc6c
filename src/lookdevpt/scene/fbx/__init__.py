"""The FBX importer."""
