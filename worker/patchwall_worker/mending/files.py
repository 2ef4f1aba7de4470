"""Mends for what a developer makes by hand after a clone: an ignored folder, and variables from a sample."""

import io
import posixpath
import re
from collections.abc import Iterator

from patchwall_core.config import Config
from patchwall_core.globs import matches
from patchwall_core.trace.mends import Mend
from patchwall_core.tree import Tree
from patchwall_worker.languages.python.files import text_of
from patchwall_worker.mending.symptoms import Symptoms, quoted
from patchwall_worker.sandbox.protocol import WORK

SAMPLES = (
    ".env.test",
    ".env.testing",
    ".env.ci",
    ".env.example",
    ".env.sample",
    ".env.template",
    ".env.dist",
)
_MOST_BYTES, _MOST_FOLDERS = 64 * 1024, 5
_UNSET = r"KeyError|not set|not defined|[Mm]issing|required|not found|Set the|must be"
_OF_THE_SANDBOX = ("PATH", "HOME", "TMPDIR", "USER")


def read_variables(tree: Tree, path: str) -> dict[str, str]:
    """Those of a .env file. Nothing is expanded, since that would read this machine's own."""
    from dotenv import parser

    found = parser.parse_stream(io.StringIO(text_of(tree, path)[:_MOST_BYTES]))
    return {each.key: each.value for each in found if each.key and each.value is not None}


def settable(variables: dict[str, str], config: Config) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and value.isprintable() and "${" not in value
        if name not in (*_OF_THE_SANDBOX, *config.environment.variables)
    }


def missing_variables(symptoms: Symptoms, config: Config, tree: Tree) -> Iterator[Mend]:
    for path in SAMPLES if (complaints := symptoms.find(_UNSET)) else ():
        sample = settable(read_variables(tree, path), config)
        if named := [m for m in complaints if sample.keys() & set(re.findall(r"[A-Z][A-Z\d_]+", m.string))]:
            yield Mend.of(quoted(named[0]), {"environment": {"variables": sample}})


def missing_folders(symptoms: Symptoms, config: Config, tree: Tree) -> Iterator[Mend]:
    """Only folders that git ignores or holds nothing of, and so could not have brought."""
    inside = posixpath.join(WORK, config.root, "")
    ignored = [line for line in text_of(tree, ".gitignore").splitlines() if re.fullmatch(r"[\w/*.-]+", line)]
    found: dict[str, re.Match[str]] = {}
    for match in symptoms.find(r"(?i)no such file or directory\W+(?:\w+ )?'([\w./-]+)'"):
        path = posixpath.normpath(match[1].removeprefix(inside))
        if matches(path, tuple(ignored)):
            found.setdefault(posixpath.dirname(path), match)
    # SQLite does not say which file it means, so the source that configures it has to.
    for match in symptoms.find("unable to open database file")[:1]:
        sources = (tree.text(path) for path in tree if re.search(r"(settings|config)[\w/.]*\.\w+$", path))
        words = {
            w for text in sources if "sqlite" in text for w in re.findall(r"[\"'/](\w+)(?=[\"'/])", text)
        }
        found |= dict.fromkeys(sorted(words & {line.strip("/*") for line in ignored}), match)
    have = list(config.environment.folders)
    new = [f for f in found if re.match(r"\w", f) and f not in (*have, *tree) and not tree.subtree(f).entries]
    if new:
        yield Mend.of(quoted(found[new[0]]), {"environment": {"folders": have + new[:_MOST_FOLDERS]}})
