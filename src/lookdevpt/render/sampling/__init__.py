"""Random numbers, and ways to spend them where they matter."""
