"""Accepted patches as commit messages and as an mbox."""

import textwrap
from collections.abc import Iterator
from email.utils import formatdate

from patchwall_core.piles.records import Commit, Series
from patchwall_core.text import printable

AUTHOR, ADDRESS = "Patchwall", "patchwall@localhost"


def message_of(commit: Commit) -> str:
    """The claim is indented, or git would take a line of it for a header, a diff or the next mail."""
    body = textwrap.indent(printable(commit.body), "  ")
    return "\n\n".join(filter(None, (commit.subject, body, f"Patchwall-Id: {commit.id}"))) + "\n"


def mbox(series: Series) -> Iterator[bytes]:
    for number, commit in enumerate(series.commits, 1):
        head = (
            f"From {'0' * 40} Mon Sep 17 00:00:00 2001\nFrom: {AUTHOR} <{ADDRESS}>\nDate: {formatdate()}\n"
            "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n"
            f"Subject: [PATCH {number}/{len(series.commits)}] {message_of(commit)}---\n"
        )
        yield head.encode() + commit.diff + b"\n"
