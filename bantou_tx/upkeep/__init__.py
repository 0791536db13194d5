"""What keeps an unattended daemon well: notifications, pruning, backups and metrics."""
