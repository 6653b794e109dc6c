"""Files to plain numpy scenes and images. Knows nothing of devices or settings."""
