"""The unit of the config's keys that end in `Mb`."""

MB = 1024 * 1024
