"""The earlier name of `patchwall.records.jobs`, which callers of the client import."""

from patchwall.records.jobs import *  # noqa: F403
