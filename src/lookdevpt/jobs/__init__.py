"""Long renders to files: stills and turntables, in this process or on a cluster, which survive an interruption."""
