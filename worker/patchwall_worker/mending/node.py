"""Mends for JavaScript: packages that have moved on since the base's day, and tools that cannot be had."""

import re
from collections.abc import Iterator
from datetime import date

from patchwall_core.config import Config
from patchwall_core.trace.mends import Mend
from patchwall_core.tree import Tree
from patchwall_worker.languages.node import installers, locks
from patchwall_worker.languages.node.workspace import Workspace
from patchwall_worker.mending.symptoms import Symptoms, quoted
from patchwall_worker.runners.tally import table

_MOVED_ON = r"node_modules/|ERR_REQUIRE_ESM|ERR_PACKAGE_PATH_NOT_EXPORTED|ERESOLVE|gyp ERR!"
_REFUSED = (
    r"^(?=.*(?:\b40[34]\b|_40[34]|Not [Ff]ound))"
    r".*?(?<!:/)/((?:@[\w.-]+(?:/|%2[fF]))?[\w.-]+)(?:/-/|[\s:\"']|$)"
)
_NO_SUCH_RELEASE = r"No matching version found for ((?:@[\w.-]+/)?[\w.-]+)@"
_NO_FORGE = r"(?i)^(?=.*(github|gitlab|bitbucket)\.(com|org)).*(ENOTFOUND|EAI_AGAIN|could not resolve host)"
_FROM_A_FORGE = re.compile(r"git(hub|lab)|bitbucket|^[\w.-]+/[\w.-]+(#|$)")


def older_packages(symptoms: Symptoms, config: Config, tree: Tree, day: date) -> Iterator[Mend]:
    if config.environment.as_of or not (symptoms.is_grave and symptoms.find(_MOVED_ON)):
        return
    installer = installers.chosen(tree, config.environment)[0]
    if installer.program == "npm" and not any(lock in tree for lock in installer.locks):
        yield Mend.of(symptoms.cause, {"environment": {"as_of": day.isoformat()}})


def absent_tools(symptoms: Symptoms, config: Config, tree: Tree) -> Iterator[Mend]:
    """A development package that the registry refuses, or that comes from a host that is not known here."""
    if symptoms.run:
        return
    manifests = [each.manifest for each in Workspace(tree).packages]
    tools = {name: str(spec) for m in manifests for name, spec in table(m.get("devDependencies")).items()}
    refused, no_forge = symptoms.find(_REFUSED) + symptoms.find(_NO_SUCH_RELEASE), symptoms.find(_NO_FORGE)
    absent = {re.sub("(?i)%2f", "/", found[1]) for found in refused}
    absent |= {name for name, spec in tools.items() if no_forge and _FROM_A_FORGE.search(spec)}
    if not absent:
        return
    lock = "\n".join(map(tree.text, installers.chosen(tree, config.environment)[0].locks))
    lost = locks.leading_to(lock, absent)
    is_needed = any(lost & table(each.get("dependencies")).keys() for each in manifests)
    if (names := sorted(lost & tools.keys() - set(config.environment.without))) and not is_needed:
        without = [*config.environment.without, *names]
        yield Mend.of(quoted([*refused, *no_forge][0]), {"environment": {"without": without}})
