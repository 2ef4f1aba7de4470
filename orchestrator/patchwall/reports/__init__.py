"""Traces in the formats of other tools. Each format is a module that turns traces into pieces of text."""
