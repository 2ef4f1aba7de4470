"""One function per stage, the same embedded and in a cluster."""
