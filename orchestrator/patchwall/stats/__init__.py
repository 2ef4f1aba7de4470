"""Figures over stored traces. Each is drawn in one pass, in memory that does not grow with their number."""
