"""The page at `/`, and the way into it from another device."""
