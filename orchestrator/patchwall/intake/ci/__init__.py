"""Reads how a project is tested from the CI files of its base. It runs nothing.

Each system's files become jobs (`github`, `gitlab`), their scripts become commands (`following`), and the job
that runs the tests becomes configuration (`reading`).
"""

import re
from typing import NamedTuple

from patchwall.intake.ci.recipe import Recipe
from patchwall_core.config import Config
from patchwall_core.tables import merged
from patchwall_core.tree import Tree

CI_FILE = re.compile(r"\.github/(workflows|actions)/.*\.ya?ml|\.gitlab-ci\.yml|\.gitlab(-ci|/ci)/.*\.ya?ml")


class Layered(NamedTuple):
    config: Config
    recipe: Recipe
    fallback: Config | None
    """The configuration without the recipe, if that differs."""


class Ci:
    """That of one base. Each project's recipe is read once."""

    def __init__(self, base: Tree) -> None:
        self._base, self._exists = base, any(map(CI_FILE.fullmatch, base))
        self._recipes: dict[tuple[str, str], Recipe] = {}

    def recipe(self, config: Config) -> Recipe:
        """For the project that `config` names. Whoever sets it up in their own way has no need of one."""
        environment, project = config.environment, (config.root, config.toolchain or "")
        is_own = (
            config.test.command
            or environment.setup is not None
            or environment.image
            or environment.dockerfile
        )
        if is_own or not (config.ci and self._exists):
            return Recipe()
        if project not in self._recipes:
            from patchwall.intake.ci.reading import recipe_of

            self._recipes[project] = recipe_of(self._base, *project)
        return self._recipes[project]

    def under(self, config: Config) -> Layered:
        """The recipe fills in the keys that no other layer has set."""
        recipe = self.recipe(config)
        if not (table := recipe.table()):
            return Layered(config, recipe, None)
        if any(service.enabled for service in config.services.values()):
            table.pop("services", None)  # The same server may have another name in each.
        whole = Config.model_validate(merged(table, config.model_dump(mode="json", exclude_unset=True)))
        return Layered(whole, recipe, None if whole.model_dump() == config.model_dump() else config)
