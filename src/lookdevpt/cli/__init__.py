"""The command line, translated into engine calls."""
