"""Which projects a patch is tested in: those that it changes, and those that use what it changes."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache

from patchwall.intake.ci import Layered
from patchwall.intake.ci import notes as ci_notes
from patchwall.intake.survey import Found, Survey, is_within
from patchwall_core.config import Config
from patchwall_core.globs import matches
from patchwall_core.submission import HiddenChecks
from patchwall_core.trace.projects import Part
from patchwall_core.trace.verdict import Attention
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.prose import CODE, Mentions


class Parts:
    """Made once for a base. A patch has a say in which projects run, and none in how they do."""

    def __init__(self, base: Tree, main: Layered, configure: Callable[[str, str], Layered]) -> None:
        """`configure` is given another project's folder and toolchain."""
        self._base, self._main, self._configure = base, main, cache(configure)
        self._survey = Survey(base, main.fallback or main.config)

    def __bool__(self) -> bool:
        """False where the repository is one project."""
        return len(self._survey.projects) > 1

    def of(self, patched: Tree, *hidden: HiddenChecks) -> tuple[Part, ...]:
        survey = self._survey
        able = [p for p in survey.projects if not self._is_skipped(p) and patched.subtree(p.root).entries]
        own, uses = self._divide(patched, able)
        checked = {survey.home(path) for checks in hidden for path in checks.files}
        checked |= {survey.main for checks in hidden if checks.commands}
        due = [project for project in able if own[project] or uses[project] or project in checked]
        return tuple(
            self._tested(p, due, own[p], uses[p]) if p in due else Part(name=p.name, paths=tuple(own[p]))
            for p in survey.projects
        )

    def notes(self, parts: Sequence[Part]) -> Iterator[Attention]:
        """What was not taken from the CI, for each project that is tested."""
        for project, part in zip(self._survey.projects, parts, strict=False):
            for note in ci_notes.on_recipe(self._layered(project).recipe) if part.config else ():
                yield note.model_copy(update={"message": f"In {part.name}: {note.message}"})

    def _is_skipped(self, project: Found) -> bool:
        skipped = self._main.config.skip_projects
        return project.name in skipped or matches(f"{project.root}/", skipped)

    def _divide(
        self, patched: Tree, able: list[Found]
    ) -> tuple[dict[Found, list[str]], dict[Found, set[str]]]:
        survey, changed = self._survey, self._base.changed(patched)
        own: dict[Found, list[str]] = {project: [] for project in survey.projects}
        uses: dict[Found, set[str]] = {project: set() for project in survey.projects}
        tested = [project for project in able if project in survey.with_tests]
        homes, documents, strays = {path: survey.home(path) for path in changed}, [], []
        inert = self._inert(patched, homes)
        for path, home in homes.items():
            is_source = path not in inert and not (home and _role(home, path) == "test")
            users = list(survey.users(path).intersection(tested)) if is_source else []
            is_shared = survey.is_shared(home)
            if inert.get(path) == "prose" or (is_shared and path in inert):
                documents.append(path)
            elif is_shared and not CODE.fullmatch(path) and tested:
                users += [p for p in tested if is_within(p.root, home.root if home else "")]
            elif home and home in able:
                own[home].append(path)
            elif home or not users:
                strays.append(path)
                if home and not is_shared and path not in inert:
                    own[home].append(path)  # It is skipped or deleted, which the verdict has to say.
            for user in users:
                uses[user].add(path)
        due = [project for project in able if own[project] or uses[project]]
        first = next(iter(due or tested or able), survey.main)
        # Its verify stage names the code that no project's tests cover.
        own[first] += strays
        for path in documents:
            if (home := homes[path]) and (home in due or (not due and home in tested)):
                own[home].append(path)
            elif not due or inert[path] != "prose":
                uses[first].add(path)
        return own, uses

    def _inert(self, patched: Tree, homes: dict[str, Found | None]) -> dict[str, str]:
        """Documents and tooling, as each file's own project sees them."""
        found: dict[str, str] = {}
        for home in set(homes.values()):
            project = home or self._survey.main
            mentions = Mentions(patched, lambda path, p=project: _role(p, path), project.root)  # type: ignore[misc]
            found |= mentions.inert([path for path in homes if homes[path] is home])
        return found

    def _layered(self, project: Found) -> Layered:
        is_main = project is self._survey.main
        return self._main if is_main else self._configure(project.root, project.toolchain.name)

    def _tested(self, project: Found, due: Collection[Found], paths: list[str], uses: set[str]) -> Part:
        config, _, fallback = self._layered(project)
        nested = [
            posixpath.relpath(f"/{p.root}", f"/{project.root}")
            for p in due
            if p.inside is project and not p.is_second
        ]
        more = () if config.test.command else project.toolchain.leaving_out(nested)
        return Part(
            name=project.name,
            config=_with_arguments(config, more),
            fallback=fallback and _with_arguments(fallback, more),
            paths=tuple(paths),
            uses=tuple(sorted(uses)),
        )


def _with_arguments(config: Config, more: Sequence[str]) -> Config:
    return config.model_copy(
        update={"test": config.test.model_copy(update={"args": (*config.test.args, *more)})}
    )


def _role(project: Found, path: str) -> str:
    return project.toolchain.role(path.removeprefix(posixpath.join(project.root, "")))
