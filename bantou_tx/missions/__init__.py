"""From a goal to a merged branch: `run`, `takeover`, and the same from Python."""
