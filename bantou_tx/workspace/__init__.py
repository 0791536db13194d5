"""What the daemon keeps on disk beside the store."""
