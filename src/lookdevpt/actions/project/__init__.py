"""Project files: a Look on disk, in a layout that D3D12LookDevPT also opens."""
