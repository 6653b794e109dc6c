"""The denoisers: our own spatiotemporal filter, and the neural ones."""
