"""All that the analysis reads from the disk."""
