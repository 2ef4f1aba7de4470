"""Judges many patches together: which rival is best, and which patches pass as a set."""
