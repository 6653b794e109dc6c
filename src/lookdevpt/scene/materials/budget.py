"""How much memory a scene's textures may take, and how far each is reduced to fit."""

import os
from collections.abc import Sequence

import psutil

from lookdevpt.errors import LookDevError
from lookdevpt.scene.reading import quoted

BUDGET_VARIABLE = "LOOKDEVPT_TEXTURE_MEMORY_MB"

_BYTES_A_PIXEL = 4 * 4 / 3  # RGBA, and the mip levels

_device_memory: int | None = None


def declare_device_memory(size: int | None) -> None:
    """Says that this process keeps textures on a GPU with memory of its own."""
    global _device_memory
    _device_memory = size


def texture_budget() -> int:
    """In bytes: what the user set, else half of the memory that textures will live in."""
    if given := os.environ.get(BUDGET_VARIABLE, "").strip():
        if not (given.isdecimal() and len(given) < 10 and int(given) > 0):
            raise LookDevError(f"{BUDGET_VARIABLE} is {quoted(given)}, but must be a whole number of megabytes from 1.")
        return int(given) * 2**20
    memory = psutil.virtual_memory().total
    return min(memory, _device_memory or memory) // 2


def memory_of(sizes: Sequence[tuple[int, int]], longest_side: int | None = None) -> int:
    factors = [1 if longest_side is None else reduction(size, longest_side) for size in sizes]
    pixels = sum(-(-width // n) * -(-height // n) for (width, height), n in zip(sizes, factors, strict=True))
    return int(pixels * _BYTES_A_PIXEL)


def longest_side_within(sizes: Sequence[tuple[int, int]], budget: int) -> int:
    """The greatest power of two that images may keep as their longer side. The largest are thus reduced first."""
    side = 1 << (max((max(size) for size in sizes), default=1) - 1).bit_length()
    while side > 1 and memory_of(sizes, side) > budget:
        side //= 2
    return side


def reduction(size: tuple[int, int], longest_side: int) -> int:
    """The power of two that an image's sides are divided by."""
    return 1 << ((max(size) - 1) // longest_side).bit_length()
