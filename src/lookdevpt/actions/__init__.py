"""Validated functions from one Look to the next."""
