"""What a kept build is called, and which trees may start from it."""

from functools import cached_property

from patchwall_core.orders import cache_key
from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext
from patchwall_worker.languages.base import NEW_PRODUCTS
from patchwall_worker.languages.common.prose import is_build_file
from patchwall_worker.runners.requests import BuildRequest
from patchwall_worker.sandbox.protocol import Outcome


class KeptBuilds:
    def __init__(self, context: StageContext) -> None:
        self._context, self._project = context, context.project
        self._has_own_command = bool(self._project.config.build.command)
        self._is_watched = self._project.toolchain.watches_build and not self._has_own_command

    def name(self, tree: Tree) -> str:
        name, base = f"{tree.id}-{self._settings_hash}", self._context.base
        # A watched build that was made for a patch would be out of date in every run of that tree as a base.
        is_only_a_patch = tree.id != base.id and (self._is_watched or self._may_leave_stale)
        return f"{name}-on-{base.id}" if is_only_a_patch else name

    def is_worth_keeping(self, built: Outcome, least_seconds: float) -> bool:
        """Every run of the patch would otherwise repeat the build."""
        return built.report.endswith(NEW_PRODUCTS) if self._is_watched else built.seconds > least_seconds

    def may_start_from_patch(self, tree: Tree, request: BuildRequest) -> bool:
        """What the patch built may serve only trees that hold all of the patch that went into it."""
        patched, base = self._context.patched.entries, self._context.base.entries
        if all(tree.entries.get(path) == patched.get(path) for path in self._changed):
            return True
        if request.from_source:
            sources = (path for path in self._changed if self._project.role(path) == "source")
            return any(tree.entries.get(path) != base.get(path) for path in sources)
        if not (self._is_watched and tree.entries == self._with_old_tests.entries):
            return False
        # A build that sees no change takes itself for the base's, and so drops nothing.
        return self._project.inner(tree).entries != self._project.inner(self._context.base).entries

    @property
    def compiles_dependencies(self) -> bool:
        return self._project.toolchain.compiles_dependencies and not self._has_own_command

    @property
    def follows_last_base(self) -> bool:
        """Whether a new base is built over the build of the one before."""
        has_lasting = self._project.toolchain.lasting_products and not self._has_own_command
        return self.compiles_dependencies or bool(has_lasting)

    def last_base_key(self, environment: str) -> str:
        context = self._context
        return cache_key("last base", context.trace.inputs.repo, environment, context.settings_hash(None))

    @cached_property
    def _changed(self) -> list[str]:
        return self._context.base.changed(self._context.patched)

    @cached_property
    def _with_old_tests(self) -> Tree:
        return self._project.mix(self._context.patched, self._context.base)

    @cached_property
    def _settings_hash(self) -> str:
        """Each commit has a version of its own, which must not hide the build that it had as a patch."""
        context, is_versioned = self._context, self._project.toolchain.takes_version_from_tags()
        return context.settings_hash(context.trace.inputs.base_version if is_versioned else None)

    @cached_property
    def _may_leave_stale(self) -> bool:
        """Whether the patch's build, which lies on the base's, may hold products that a clean one lacks."""
        patched = self._context.patched
        is_rearranged = any(path not in patched or is_build_file(path, patched) for path in self._changed)
        return is_rearranged or self._has_own_command
