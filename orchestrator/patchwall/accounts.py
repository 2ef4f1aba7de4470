"""The earlier name of `patchwall.records.accounts`, which callers of the client import."""

from patchwall.records.accounts import *  # noqa: F403
