"""How a Django project starts its tests."""

import re
from collections.abc import Collection

from patchwall_core.tree import Tree
from patchwall_worker.languages.python.habits import told_by
from patchwall_worker.languages.python.pytest_config import PytestConfig

_MANAGE = re.compile(r"(?:(?!tests?/|docs?/|(?:example|demo|sample)[^/]*/)[\w.-]+/){0,2}manage\.py")
_TEST_LINE = re.compile(r"^.*(?:manage\.py|django-admin(?:\.py)?|-m django)[\"']? test\b.*", re.M)
_OPTION = re.compile(r"(--(?:settings|exclude-tag|testrunner|configuration))[= ]([\w.-]+)(?!\S)")
_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["']?\s*[=:,]\s*["']?([\w.]+)""")
_OWN_SCRIPT = re.compile(r"(tests?/)?run_?tests?\.py")
_STARTS_THE_TESTS = re.compile(
    r"""(?s)\b(get_runner|DiscoverRunner)\b"""
    r"""|\A(?=.*\b(execute_from_command_line|call_command|ManagementUtility)\()(?=.*["']test["'])"""
)
_MANAGE_FOR_TESTS = re.compile(r"(tests?|test_?(project|app|site))/([\w-]+/)?manage\.py|testmanage\.py")
_SETTINGS_FOR_TESTS = re.compile(
    r"(tests?/(\w+/)?(test_)?settings|(tests?/)?(test_settings|settings_test))\.py"
)


def manage_script(tree: Tree) -> str | None:
    return next((path for path in _shortest(tree, _MANAGE) if "django" in tree.text(path).lower()), None)


def _has_pytest_settings(tree: Tree) -> bool:
    return bool(PytestConfig.read(tree).settings) or any(path.endswith("conftest.py") for path in tree)


def command(tree: Tree, requirements: Collection[str]) -> list[str] | None:
    """The script, or `django` for that module, and its arguments. None where pytest is the runner."""
    script = manage_script(tree)
    own = next((p for p in _shortest(tree, _OWN_SCRIPT) if _STARTS_THE_TESTS.search(tree.text(p))), None)
    if "pytest-django" in requirements or not (script or own or "django" in requirements):
        return None
    told = told_by(tree)
    lines = _TEST_LINE.findall(told)
    if not (lines or (own and own in told)) and _has_pytest_settings(tree):
        return None
    if own and not (lines and script):
        return [own]
    # A library has no project of its own, and keeps a small one for its tests.
    if not lines or any("manage.py" in line for line in lines):
        script = script or next(iter(_shortest(tree, _MANAGE_FOR_TESTS)), None)
    line = next((line for line in lines if _OPTION.search(line) or _SETTINGS.search(line)), "")
    options = [f"{flag}={value}" for flag, value in _OPTION.findall(line)]
    if "--settings" not in line and (settings := _SETTINGS.search(line if script else line + told)):
        options.append(f"--settings={settings[1]}")
    elif not (script or lines) and (paths := _shortest(tree, _SETTINGS_FOR_TESTS)):
        options.append(f"--settings={paths[0].removesuffix('.py').replace('/', '.')}")
    return [script or "django", "test", "--traceback", *options] if script or lines or options else None


def _shortest(tree: Tree, pattern: re.Pattern[str]) -> list[str]:
    return sorted(filter(pattern.fullmatch, tree), key=len)


def settings_for_pytest(tree: Tree) -> dict[str, str]:
    """pytest-django never reads manage.py, and the variable would outrank pytest's own settings."""
    script = manage_script(tree)
    if not script or re.search(r"(?i)DJANGO_SETTINGS_MODULE|--ds\b", str(PytestConfig.read(tree).settings)):
        return {}
    conftests = "".join(tree.text(path) for path in tree if path.endswith("conftest.py"))
    found = _SETTINGS.search(told_by(tree)) or _SETTINGS.search(tree.text(script))
    is_settled = re.search(r"DJANGO_SETTINGS_MODULE|settings\.configure", conftests)
    return {"DJANGO_SETTINGS_MODULE": found[1]} if found and not is_settled else {}
