"""Where unittest finds other tests than pytest: it calls `load_tests`, and runs no bare function."""

from __future__ import annotations

import functools
import os
import re
import unittest
from collections import Counter
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

USUAL_ATTRIBUTES = vars(unittest.TestCase()).keys()
NOT_RUN = "fails under pytest, though unittest would not run it"
NO_PYTEST = "is in a file that imports pytest, which the project does not seem to install"


class Loaded(pytest.Item):
    """A test that only `load_tests` makes. A suite of one sets its class and module up."""

    case: Any

    def runtest(self) -> None:
        result = unittest.TestSuite([self.case]).run(unittest.TestResult())
        if not result.wasSuccessful():
            texts = [text.strip() for _, text in result.errors + result.failures]
            pytest.fail("\n".join(texts) or "Unexpected success", pytrace=False)
        if not result.testsRun or any(
            case is self.case for case, _ in result.skipped + result.expectedFailures
        ):
            pytest.skip(next((reason for _, reason in result.skipped), "Expected to fail."))


class BareFunctions:
    """A plugin for a project that seems to have no pytest. That is a guess, so it only raises doubts."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        for item in items:
            if type(item) is pytest.Function:
                item.add_marker(pytest.mark.xfail(reason=NOT_RUN, strict=False))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if _imports_pytest(item.path):
            report.doubt = NO_PYTEST
        elif report.skipped and getattr(report, "wasxfail", "") == NOT_RUN:
            report.doubt = NOT_RUN


@functools.lru_cache(maxsize=1)
def _imports_pytest(path: Path) -> bool:
    return path.is_file() and bool(re.search(rb"(?m)^(import|from) pytest\b", path.read_bytes()))


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if type(collector) is pytest.Module and report.passed and hasattr(collector.obj, "load_tests"):
        report.result[:] = _as_loaded(collector, report.result)


def _as_loaded(module: Any, found: list[Any]) -> list[Any]:
    """Classes that the suite holds whole and as they are stay with pytest."""
    loader = unittest.TestLoader()
    loader._top_level_dir = _top_level(str(module.path))  # type: ignore[attr-defined]
    # As in a discovery, a package that searches its own folder does not find itself.
    loader._loading_packages.add(module.obj.__name__)  # type: ignore[attr-defined]
    by_class: dict[type, list[Any]] = {}
    for case in _cases(loader.loadTestsFromModule(module.obj, pattern="test*.py")):
        by_class.setdefault(type(case), []).append(case)
    classes = {node.obj: node for node in found if type(node).__name__ == "UnitTestCase"}
    nodes = [node for node in found if node not in classes.values() and node.name != "load_tests"]
    names: Counter[str] = Counter()
    for kind, cases in by_class.items():
        is_whole = sorted(case._testMethodName for case in cases) == loader.getTestCaseNames(kind)
        is_usual = is_whole and all(vars(case).keys() == USUAL_ATTRIBUTES for case in cases)
        if is_usual and kind in classes:
            nodes.append(classes[kind])
        # pytest finds the classes of other test modules by itself.
        elif not (is_usual and kind.__module__.rpartition(".")[2].startswith("test")):
            for case in cases:
                name = case.id().replace(f"{module.obj.__name__}.", "", 1)
                names[name] += 1
                nodes.append(Loaded.from_parent(module, name=name + f"[{names[name]}]" * (names[name] > 1)))
                nodes[-1].case = case
    return nodes


def _top_level(file: str) -> str:
    folder = os.path.dirname(file)
    return _top_level(folder) if os.path.exists(f"{folder}/__init__.py") else folder


def _cases(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for member in suite:
            yield from _cases(member)
    elif suite is not None:
        yield suite
