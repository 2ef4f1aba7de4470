"""Runs only the tests that a change can affect, by what they were seen to use on the base."""
