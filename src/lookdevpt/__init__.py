"""A look-development path tracer for people and AI agents."""
