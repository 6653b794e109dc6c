"""The Wavefront OBJ and MTL importer."""
