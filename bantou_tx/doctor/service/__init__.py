"""The file that has systemd or launchd keep the daemon running."""
