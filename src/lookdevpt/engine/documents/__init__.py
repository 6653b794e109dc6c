"""The JSON documents that clients read. Each is a pure function of the values it is given."""
