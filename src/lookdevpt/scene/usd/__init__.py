"""The USD and USDZ importer, which needs the `usd` extra."""
