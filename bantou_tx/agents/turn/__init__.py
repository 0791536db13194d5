"""One turn from start to end: prepare, lease, run, settle."""
