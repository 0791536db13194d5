"""What keeps an unattended daemon well: pruning, indexing, backups and metrics."""
