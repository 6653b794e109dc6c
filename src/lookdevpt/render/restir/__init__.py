"""Reservoir resampling of direct and bounced light, across frames and between pixels."""
