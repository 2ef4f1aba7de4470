"""Which packages lead to another one, by name, in the lock file of any package manager."""

import re
from collections import defaultdict

_NAME = r"(?:@[\w.-]++/)?\w[\w.-]*+"
_ENTRY = re.compile(
    rf"""(?m)^(?:[ \t]*+"(?:[^"\n]*/)?node_modules/({_NAME})": """  # npm
    r"""|(?: {1,4}|\t)"dependencies": """  # the end of its entries, where npm repeats them for old releases
    rf"""| {{4}}"[^"\n]*+": \["({_NAME})@"""  # Bun
    rf"""|(?:  )?["']?/?({_NAME})(?:@|/\d))"""  # Yarn and pnpm
)
_REQUIRED = re.compile(rf"""(?<![^\s{{])["']?({_NAME})["']?(?:: | ")""")


def leading_to(lock: str, wanted: set[str]) -> set[str]:
    """These packages, and all that need one of them. Where two releases differ, either counts."""
    users, entries = defaultdict[str, set[str]](set), list(_ENTRY.finditer(lock))
    for entry, end in zip(entries, [*(each.start() for each in entries[1:]), len(lock)], strict=False):
        for name in _REQUIRED.findall(lock, entry.end(), end):
            users[name].add("".join(entry.groups("")))
    found, fresh = set(wanted), set(wanted)
    while fresh := {user for name in fresh for user in users[name]} - found:
        found |= fresh
    return found
