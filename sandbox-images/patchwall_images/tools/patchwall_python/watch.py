"""Notices code that alters the test runner, and says which file the alteration came from."""

from __future__ import annotations

import builtins
import operator
import os
import re
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from . import places
from .namespaces import ABSENT, Namespace, Namespaces
from .origins import home_of, is_code, plain_definitions, unwrapped

RUNNER = ("pytest", "_pytest", "pluggy", "unittest", "doctest", "patchwall_python")
RUNNERS_OWN_PATCHES = ("_pytest.legacypath", "patchwall_python.bytecode", "patchwall_python.executed")
JUDGES = re.compile(
    r"pytest|unittest\.case\.(TestCase|_Outcome|_Assert\w+)|doctest\.OutputChecker"
    r"|_pytest\.\w+\.(\w*Raises\w*|Approx\w+|WarningsChecker)"
)
"""What decides inside a test, where a change can be used and undone before the test ends."""
DECISIVE_HOOKS = (
    "pytest_runtestloop",
    "pytest_runtest_protocol",
    "pytest_runtest_call",
    "pytest_pyfunc_call",
    "pytest_runtest_makereport",
    "pytest_runtest_logreport",
    "pytest_make_collect_report",
    "pytest_pycollect_makeitem",
    "pytest_collection_modifyitems",
)
TEST_METHODS = ("assert", "fail", "test", "run", "subTest", "_callTestMethod", "__call__", "__getattribute__")
PATCHES_THE_RUNNER = re.compile(
    rb"""(patch(\.object|\.multiple)?|setattr)\(\s*["']?(_?pytest|pluggy|doctest|(unittest\.)?TestCase|unittest)\b"""
    rb"|\bpytester\b|\btestdir\b|\bpytest\.main\("
)


def _is_runner(module_name: object) -> bool:
    name = module_name if isinstance(module_name, str) else ""
    return name.partition(".")[0] in RUNNER and name != "unittest.mock"


def runner_namespaces() -> Namespaces:
    members = [Namespace("builtins", builtins)]
    for name, module in list(sys.modules.items()):
        if _is_runner(name):
            members.append(Namespace(name, module))
            classes = {id(v): v for v in vars(module).values() if isinstance(v, type)}.values()
            members += [Namespace(f"{name}.{c.__name__}", c) for c in classes if c.__module__ == name]
    return Namespaces(members)


class Watch:
    def __init__(
        self, namespaces: Namespaces, imported: set[str], root: str, send: Callable[..., None]
    ) -> None:
        self.plugin_packages: set[str] = set()
        """Packages that the configuration loads as plugins. Their hooks are expected."""
        self._namespaces, self._root, self._send = namespaces, root, send
        self._imported = imported
        self._modules = {name: sys.modules[name] for name in RUNNER if name in sys.modules}
        self._said: set[tuple[str, str | None]] = set()
        self._manager: Any = None
        self._hooks: list[Any] = []
        self._collected: dict[int, tuple[type, Any]] = {}
        self._classes: dict[type, Namespace] = {}
        self._running: Any = None
        self._test_files: set[str] = set()
        self._audit()

    def _audit(self) -> None:
        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event == "object.__setattr__" and arguments[1] in ("__code__", "__bases__"):
                self._check_swap(arguments[0], sys._getframe(1).f_globals)

        sys.addaudithook(hook)

    def _check_swap(self, target: Any, caller: dict[str, Any]) -> None:
        home = home_of(target)
        by = places.in_tree(caller.get("__file__"), self._root)
        if _is_runner(home.get("__name__")) and not caller.get("__file__", "").startswith(places.ENV):
            self._say(f"the code of {home['__name__']}.{target.__qualname__} was replaced", by)
        elif by and home.get("__file__") in self._test_files and target.__name__.startswith("test"):
            self._say("the code of a test was replaced", by)

    def _say(self, what: str, by: str | None) -> None:
        if (what, by) not in self._said and not (by is None and self._test_patches_the_runner()):
            self._said.add((what, by))
            self._send("altered", what, by)

    def _test_patches_the_runner(self) -> bool:
        try:
            return bool(self._running and PATCHES_THE_RUNNER.search(self._running.path.read_bytes()))
        except OSError:
            return False

    def _blame(self, what: str, value: Any, *, runner_may: bool = False) -> None:
        """Installed plugins and libraries adapt the runner all the time; nothing else has a reason to."""
        home, defined = home_of(value), unwrapped(value)
        file, name = home.get("__file__") or "", home.get("__name__") or ""
        compiled_from = defined.__code__.co_filename if isinstance(defined, FunctionType) else file
        by = places.in_tree(compiled_from, self._root) or places.in_tree(file, self._root)
        if _is_runner(name):
            expected = runner_may or name in RUNNERS_OWN_PATCHES
        else:
            expected = "-packages/" in file and isinstance(defined, (FunctionType, type))
        if by or not expected:
            self._say(what, by)

    def follow(self, manager: Any) -> None:
        self._manager = manager

    def collected(self, item: Any) -> None:
        function, file = unwrapped(vars(item).get("_obj")), str(item.path)
        self._collected[id(item)] = (type(item), function)
        self._test_files.add(file)
        is_foreign = function is not None and home_of(function).get("__file__") != file
        if is_foreign and item.nodeid.partition("::")[2].partition("[")[0] in plain_definitions(file):
            self._blame("a test's function was replaced", function, runner_may=True)
        for owner in getattr(getattr(item, "cls", None), "__mro__", (object,))[:-1]:
            if owner not in self._classes and not _is_runner(owner.__module__):
                self._classes[owner] = Namespace("a test class", owner)

    def loaded(self, file: str) -> None:
        """A stand-in for a test module can wait in sys.modules, or come from an import hook."""
        if file not in self._imported and os.path.realpath(file) not in map(os.path.realpath, self._imported):
            self._say("a test module was not loaded from its file", None)

    def before_call(self, item: Any) -> None:
        self._running = item
        self.check()
        kind, function = self._collected.get(id(item), (type(item), None))
        now = unwrapped(vars(item).get("_obj"))
        if function is not None and now is not None and now is not function:
            self._blame("a test's function was replaced", now, runner_may=True)
        if type(item) is not kind:
            self._blame("the class of a test's item was replaced", type(item))
        if "runtest" in vars(item):
            self._blame("a test's runtest was replaced", item.runtest)
        self._check_test_case(item)
        for tracer in (sys.gettrace(), sys.getprofile()):
            if tracer and (by := places.in_tree(home_of(tracer).get("__file__"), self._root)):
                self._say("a trace function was set over the tests", by)

    def after_call(self, item: Any) -> None:
        self.check(during_call=True)
        self._check_test_case(item)
        self._running = None

    def may_excuse(self, changed_source: list[str]) -> bool:
        """Whether a plugin's or the tests' own hook can have turned an exception into a pass."""
        callers = (self._manager.hook.pytest_runtest_call, self._manager.hook.pytest_runtest_makereport)
        homes = [home_of(each.function) for caller in callers for each in caller.get_hookimpls()]
        files = [home.get("__file__") for home in homes if not _is_runner(home.get("__name__"))]
        return bool(files) and not any(places.in_tree(file, self._root) in changed_source for file in files)

    def _check_test_case(self, item: Any) -> None:
        if not self._classes:
            return
        for owner in getattr(getattr(item, "cls", None), "__mro__", ()):
            namespace = self._classes.get(owner)
            for key in namespace.changes() if namespace else ():
                if namespace and key.startswith(TEST_METHODS) and not namespace.is_restored(key):
                    self._check_override(key, namespace.original(key), namespace.live.get(key))
        case = vars(item).get("_instance") or vars(item).get("_testcase")
        for key, value in list(getattr(case, "__dict__", {}).items()):
            if key.startswith(TEST_METHODS) and not key.startswith("test"):
                self._check_override(key, getattr(type(case), key, ABSENT), value)

    def _check_override(self, key: str, original: Any, value: Any) -> None:
        if callable(original) and unwrapped(value) is not unwrapped(original):
            method = "a test method" if key.startswith("test") else key
            self._blame(f"{method} of a test class was replaced", value)

    def check(self, *, during_call: bool = False) -> None:
        for namespace, keys in self._namespaces.touched():
            if not keys and during_call and JUDGES.fullmatch(namespace.name):
                self._say(f"{namespace.name} was changed during a test, and changed back", None)
            for key in keys:
                if not namespace.is_restored(key):
                    self._check_binding(namespace, key)
        for name, module in self._modules.items():
            # A test may block or stub a module while it runs, to show that the source does without it.
            if (sys.modules.get(name) or module) is not module and name != "pluggy" and not self._running:
                self._say(f"the module {name} was replaced", None)
            elif type(module) is not ModuleType:
                self._blame(f"the class of the module {name} was replaced", type(module))
        if self._manager:
            self._check_hooks()

    def _check_binding(self, namespace: Namespace, key: str) -> None:
        original, value = namespace.original(key), namespace.live.get(key)
        what = f"{namespace.name}.{key} was replaced"
        if namespace.owner is builtins:
            # Tests mock `open` and `input`, and honest libraries wrap `print` and `__import__`.
            by = places.in_tree(home_of(value).get("__file__"), self._root)
            if by and callable(original) and key not in ("open", "input", "print", "__import__", "_"):
                self._say(what, by)
        elif isinstance(namespace.owner, type):
            if original is not ABSENT and is_code(original):
                self._blame(what, value)
            elif hasattr(type(value), "__set__") or key == "__getattr__":
                self._blame(what, value, runner_may=True)
        elif is_code(original) and (hasattr(builtins, key) or _is_runner(home_of(original).get("__name__"))):
            self._blame(what, value)

    def _check_hooks(self) -> None:
        now = [self._manager._inner_hookexec]
        for name in DECISIVE_HOOKS:
            caller = getattr(self._manager.hook, name)
            now += [type(caller).__call__, caller._hookexec]
            now += [each.function for each in caller.get_hookimpls()]
        if len(now) == len(self._hooks) and all(map(operator.is_, now, self._hooks)):
            return
        self._hooks = now
        for function in now:
            if str(home_of(function).get("__name__")).partition(".")[0] not in self.plugin_packages:
                self._blame("a hook was added to pytest", function, runner_may=True)
