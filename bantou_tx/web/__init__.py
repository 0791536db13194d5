"""What the three HTTP listeners share: one access rule and one set of limits."""
