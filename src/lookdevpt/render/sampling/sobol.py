"""Shuffled, Owen-scrambled Sobol points (Burley 2020, "Practical Hash-based Owen Scrambling").

Each decision along a path draws from its own two-dimensional sequence, so the first 2^k samples of a pixel are
stratified for every decision, and any sample can be drawn alone from its index.
"""

from dataclasses import dataclass

from lookdevpt.render.arrays import Float, UInt32, Vector2f, dr


def scramble(value: UInt32) -> UInt32:
    """An integer hash (Wellons' lowbias32)."""
    value = (value ^ (value >> 16)) * 0x7FEB352D
    value = (value ^ (value >> 15)) * 0x846CA68B
    return value ^ (value >> 16)


def mix(a: UInt32, b: UInt32 | int) -> UInt32:
    return scramble(a + UInt32(b) * 0x9E3779B9)


def to_unit(bits: UInt32) -> Float:
    """The top 24 bits as a number in [0, 1)."""
    return Float(dr.int32_array_t(bits)(bits >> 8)) * 2.0**-24


def fold_seed(seed: int) -> int:
    """A 64-bit seed as the 32 bits that kernels take."""
    return ((seed + 1) * 0x9E3779B97F4A7C15 % 2**64) >> 32


def _permute(digits: UInt32, seed: UInt32) -> UInt32:
    """Flips each bit by a hash of the lower ones: an Owen scramble, least significant digit first (Vegdahl 2021)."""
    digits = digits ^ (digits * 0x3D20ADEA)
    digits = (digits + seed) * ((seed >> 16) | 1)
    digits = digits ^ (digits * 0x05526C56)
    return digits ^ (digits * 0x53A22864)


def _second_dimension(index: UInt32) -> UInt32:
    """Sobol's second generator matrix is Pascal's triangle modulo 2, which factors into five shifts."""
    for shift, mask in ((1, 0x55555555), (2, 0x33333333), (4, 0x0F0F0F0F), (8, 0x00FF00FF), (16, 0x0000FFFF)):
        index = index ^ ((index >> shift) & mask)
    return index


@dataclass
class Sampler:
    """The random numbers of one sample of one pixel. It has no state: the same decision gets the same numbers."""

    key: UInt32
    index: UInt32

    @staticmethod
    def start(pixel: UInt32, index: UInt32, seed: UInt32) -> "Sampler":
        return Sampler(mix(scramble(pixel), seed), index)

    def branch(self, name: UInt32 | int) -> "Sampler":
        """An independent sampler for a part of the path, such as one bounce."""
        return Sampler(mix(self.key ^ 0x68BC21EB, name), self.index)

    def point(self, decision: int) -> Vector2f:
        """A low-discrepancy point in the unit square."""
        key = mix(self.key, decision)
        index = dr.brev(_permute(dr.brev(self.index), key))
        x = _permute(index, scramble(key))
        y = _permute(_second_dimension(index), scramble(key + 1))
        return Vector2f(to_unit(dr.brev(x)), to_unit(dr.brev(y)))

    def bits(self, decision: UInt32 | int) -> UInt32:
        """White noise, for decisions that gain little from stratification."""
        return mix(mix(self.key, self.index), decision)

    def number(self, decision: UInt32 | int) -> Float:
        return to_unit(self.bits(decision))
