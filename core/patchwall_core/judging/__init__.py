"""Decides a verdict from what the stages observed. Everything here is pure."""
