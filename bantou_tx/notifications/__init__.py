"""Posts what needs the operator to their webhook."""
