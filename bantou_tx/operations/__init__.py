"""What callers may ask for, each declared once."""
