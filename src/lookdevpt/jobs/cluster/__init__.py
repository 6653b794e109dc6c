"""Spreads a job over a Dask cluster. Only these modules import the optional `distributed` package."""
