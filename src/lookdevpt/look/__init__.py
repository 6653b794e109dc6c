"""The Look: one immutable value holding everything a person can set."""
