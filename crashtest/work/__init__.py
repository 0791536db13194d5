"""Random histories of tasks, reviews, the user's own git commands and kills."""
