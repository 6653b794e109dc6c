"""Measuring, comparing and laying out pictures on the host."""
