"""Selection by module, from the modules that each one's build names."""

import re
from collections import Counter, defaultdict

from patchwall_core.maps import SHARED, TestMap, packed
from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.packages import dependents
from patchwall_worker.languages.jvm.build_tool import BuildTool
from patchwall_worker.languages.jvm.sources import SUFFIXES

_LOOKS_AROUND = re.compile(rb'"\.\.["/]|\bProcessBuilder\b|\bGradleRunner\b|\.exec\(|"user\.dir"')


def map_of(tool: BuildTool, tree: Tree, run: TestRun) -> TestMap:
    """The tests of a module share a JVM. Each test is taken to last as long as any other."""
    tests = Counter(test_id.partition("::")[0] for test_id in run.results if "::" in test_id)
    if any(file not in tree for file in tests):
        return TestMap(obstacle="some of its tests belong to no known file")
    seen = TestMap(files={file: run.seconds * count / tests.total() / 2 for file, count in tests.items()})
    modules = defaultdict[str, list[str]](list)
    for file in tests:
        modules[tool.module_of(tree, file)].append(file)
    return seen.model_copy(update={"groups": tuple(packed(seen.bits(files)) for files in modules.values())})


def affected_tests(tool: BuildTool, path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
    """None for a file outside a module's `src`. A new test that is no class cannot be asked for by name."""
    module, needs = tool.module_of(new, path), tool.needs(new)
    inside = path.removeprefix(module).lstrip("/")
    if not inside.startswith("src/"):
        return None
    is_foreign = path not in old and not path.endswith(SUFFIXES) and not inside.startswith("src/main/")
    if module not in needs or is_foreign or tool.role(path) == "mixed":
        return SHARED
    code = (each for each in new if each.endswith(SUFFIXES) and "src/main/" not in each)
    lookers = {tool.module_of(new, each) for each in code if _LOOKS_AROUND.search(new.read(each))}
    reached = dependents(needs, [module]) | lookers
    return seen.bits(file for file in seen.files if tool.module_of(old, file) in reached)
