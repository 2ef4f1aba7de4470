"""The mend for JavaScript: with no lock file, today's packages are not those of the base's day."""

from collections.abc import Iterator
from datetime import date

from patchwall_core.config import Config
from patchwall_core.trace.mends import Mend
from patchwall_core.tree import Tree
from patchwall_worker.languages.node import installers
from patchwall_worker.mending.symptoms import Symptoms

_MOVED_ON = r"node_modules/|ERR_REQUIRE_ESM|ERR_PACKAGE_PATH_NOT_EXPORTED|ERESOLVE|gyp ERR!"


def older_packages(symptoms: Symptoms, config: Config, tree: Tree, day: date) -> Iterator[Mend]:
    if config.environment.as_of or not (symptoms.is_grave and symptoms.find(_MOVED_ON)):
        return
    installer = installers.chosen(tree, config.environment)[0]
    if installer.program == "npm" and not any(lock in tree for lock in installer.locks):
        yield Mend.of(symptoms.cause, {"environment": {"as_of": day.isoformat()}})
