"""The Model Context Protocol, translated into engine calls."""
