"""Changed files that belong to another project of the repository than the one whose tests ran."""

import posixpath
from collections.abc import Iterable
from dataclasses import replace

from patchwall_core.judging.observations import FileChange
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.prose import CODE
from patchwall_worker.languages.conventions import is_test_path
from patchwall_worker.project import Project

_LANGUAGES = {
    "pyproject.toml": "python",
    "setup.py": "python",
    "package.json": "node",
    "go.mod": "go",
    "Cargo.toml": "rust",
    "pom.xml": "jvm",
    "build.gradle": "jvm",
    "build.gradle.kts": "jvm",
}


def with_untested_projects(
    files: tuple[FileChange, ...], project: Project, tree: Tree, test_ids: Iterable[str]
) -> tuple[FileChange, ...]:
    live = [file.path for file in files if file.role not in ("prose", "tooling")]
    copies = {path: project.toolchain.copied_at_setup(project.from_root(path)) for path in live}
    files = tuple(
        replace(file, untested_project=project.outer_path(folder))
        if (folder := copies.get(file.path))
        else file
        for file in files
    )
    homes = {path: _home(path, project, tree) for path in project.concerning(live, used=False)}
    if not (others := set(homes.values()) - {project.root}):
        return files
    places = {project.outer_path(project.identify(test_id).file) for test_id in test_ids}
    untested = {folder for folder in others if not _is_tested(folder, project, tree, places)}
    return tuple(
        replace(file, untested_project=homes[file.path]) if homes.get(file.path) in untested else file
        for file in files
    )


def _languages(folder: str, tree: Tree) -> set[str]:
    return {language for name, language in _LANGUAGES.items() if posixpath.join(folder, name) in tree}


def _home(path: str, project: Project, tree: Tree) -> str:
    """The nearest folder with a manifest. Code outside the root is another project's even without one."""
    folder, is_inside = posixpath.dirname(path), bool(project.inner_paths([path]))
    if is_inside and project.role(path) == "test" and not CODE.fullmatch(path):
        return project.root
    while folder != project.root and not _languages(folder, tree):
        if not folder:
            return path.rpartition("/")[0].partition("/")[0] if CODE.fullmatch(path) else project.root
        folder = posixpath.dirname(folder)
    return folder


def _is_tested(folder: str, project: Project, tree: Tree, places: set[str]) -> bool:
    """A project inside the root counts as a part of it, unless it has tests of its own that did not run."""
    if not project.inner_paths([f"{folder}/"]):
        return False
    inside = (path for path in tree.subtree(folder) if CODE.fullmatch(path))
    is_fixture = is_test_path(f"{folder.removeprefix(project.root)}/x".lstrip("/"))
    if is_fixture or not any(map(is_test_path, inside)) or project.config.test.command:
        return True
    if project.toolchain.name not in _languages(folder, tree):
        return False
    # Cargo names its tests by crate, and runs every member of a workspace.
    knows_folders = any(place in tree for place in places) or project.toolchain.name == "go"
    return not knows_folders or any(f"/{folder}/" in f"/{place}/" for place in places)
