"""What happens to light at a surface."""
