"""Builds DDS files from their blocks."""

import struct


def dds(dxgi_format, blocks):
    """An image of 4 x 4 pixels."""
    header = struct.pack("<7I44x2I4s5I5I", 124, 0x1007, 4, 4, 0, 0, 1, 32, 4, b"DX10", *[0] * 5, 0x1000, *[0] * 4)
    return b"DDS " + header + struct.pack("<5I", dxgi_format, 3, 0, 1, 0) + blocks
