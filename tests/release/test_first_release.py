"""A program written against the first release still works. Unlike the snapshots, these lists never change."""

import importlib
import pickle
import pkgutil
import subprocess
import sys

import pytest

from patchwall import client
from patchwall.cli.commands.verify import verify
from patchwall_core.errors import UsageError
from tests.release import promises

IN_SIGNATURES = (
    "JobFilter JobSummary Ordering Registration WorkerStatus Identity RepositoryInfo Stats Plan Period"
)


def broken(new, old, place=""):
    """Anything may be added, but nothing may go, change or become required."""
    if isinstance(old, dict) and isinstance(new, dict):
        if isinstance(required := new.get("required"), list):
            yield from (f"{place} needs {key}" for key in required if key not in old.get("required", ()))
        for key, value in old.items():
            if not (key == "required" and isinstance(value, list)):
                yield from (
                    broken(new[key], value, f"{place}/{key}") if key in new else [f"{place}/{key} is gone"]
                )
    elif isinstance(old, list) and isinstance(new, list):
        lost = (item for item in old if all(any(broken(other, item)) for other in new))
        yield from (f"{place} lost {item}" for item in lost)
    elif new != old:
        yield f"{place} was {old}, and is {new}"


@pytest.mark.parametrize(
    "listing", [promises.flags, promises.routes, promises.configuration, promises.client_names]
)
def test_all_that_it_offered_is_still_there(listing):
    assert list(broken(listing(), promises.frozen(listing.__name__))) == []


@pytest.mark.parametrize(
    ("new", "found"),
    [
        ({"a": {"enum": [2, 1, 3], "type": "x", "more": 1}, "b": {}}, []),
        ({}, ["/a is gone"]),
        ({"a": {"enum": [1], "type": "y"}}, ["/a/enum lost 2", "/a/type was x, and is y"]),
        ({"a": {"enum": [1, 2], "type": "x", "required": ["c"]}}, ["/a needs c"]),
    ],
)
def test_the_comparison_allows_only_additions(new, found):
    assert list(broken(new, {"a": {"enum": [1, 2], "type": "x"}})) == found


def test_the_client_exports_what_its_signatures_name():
    first = promises.frozen("modules")["patchwall.client"]
    exported = {}
    exec("from patchwall.client import *", exported)
    assert {*first, *IN_SIGNATURES.split()} <= exported.keys()


@pytest.mark.parametrize("name", ["jobs", "accounts"])
def test_the_records_that_callers_build_keep_their_modules(name):
    old, new = (importlib.import_module(f"patchwall.{home}{name}") for home in ("", "records."))
    public = promises.frozen("modules")[old.__name__]
    assert [getattr(old, key) for key in public] == [getattr(new, key) for key in public]
    assert {client.JobFilter, client.Registration} & {getattr(old, key) for key in public if key[1].islower()}


def test_every_module_of_the_orchestrator_and_the_core_imports_under_its_old_name():
    names = [name for name in promises.frozen("modules") if not name.startswith("patchwall_worker")]
    for name in names:
        module = importlib.import_module(name)
        assert sys.modules[module.__name__] is module
        for key, value in vars(module).items():
            if isinstance(value, type) and key == value.__qualname__ and "patchwall" in value.__module__:
                assert pickle.loads(pickle.dumps(value)) is value, f"{name} is a second copy of its module"


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("patchwall.embedded", "patchwall.service.embedded", "Embedded"),
        ("patchwall.api.routes.events", "patchwall.server.api.routes.events", "router"),
        ("patchwall.api.schemas", "patchwall.records.bodies", "Identity"),
        ("patchwall.inputs", "patchwall.intake.inputs", "from_range"),
        ("patchwall_worker.toolchains.registry", "patchwall_worker.languages.registry", "toolchain_named"),
    ],
)
def test_an_old_name_that_is_imported_first_gives_the_same_object(old, new, name):
    code = f"from {old} import {name} as old; from {new} import {name} as new; print(old is new)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "True\n"


@pytest.mark.parametrize(
    ("name", "arguments"), [("patchwall.reading:Reading", 2), ("patchwall_worker.cluster.node:Node", 4)]
)
def test_a_class_needs_no_more_arguments_than_it_did(name, arguments):
    assert len(promises.signature(pkgutil.resolve_name(name))["required"]) == arguments


def test_a_commands_function_takes_its_flags_by_name_and_has_their_defaults(tmp_path):
    with pytest.raises(UsageError, match="There is no folder"):
        verify(working_tree=True, repo=str(tmp_path / "absent"))
