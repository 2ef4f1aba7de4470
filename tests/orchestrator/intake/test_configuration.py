import pytest

from patchwall.intake.configuration import configure, read_toml
from patchwall_core.errors import UsageError
from patchwall_core.globs import matches
from patchwall_core.submission import Submission
from patchwall_core.tree import Tree

PYTHON = {"pyproject.toml": '[project]\nname = "x"\n', "tests/test_x.py": ""}
MONOREPO = {
    "README.md": "",
    **{f"services/{name}/{path}": text for name in ("api", "web") for path, text in PYTHON.items()},
    "native/CMakeLists.txt": "project(n)\nenable_testing()\n",
    "native/src/CMakeLists.txt": "add_library(n n.c)\n",
}


def configured(toml=None, files=PYTHON, config=None, overrides=None, **keys):
    tree = Tree.of(files).with_files({"patchwall.toml": toml})
    return configure(tree, Submission(patch=b"", config=config, overrides=overrides or {}), **keys)


def test_each_layer_overrides_the_last_key_by_key():
    budget = configured(
        "[budget]\ntokens = 1\nbuild_seconds = 1\ntest_seconds = 1\njob_seconds = 99\n",
        operator_config={"budget": {"build_seconds": 2, "test_seconds": 2}},
        overrides={"budget": {"test_seconds": 3}},
        ceilings={"budget": {"job_seconds": 4, "tokens": 9, "setup_seconds": 5}},
    ).budget
    assert (budget.tokens, budget.build_seconds, budget.test_seconds) == (1, 2, 3)
    assert (budget.job_seconds, budget.setup_seconds, budget.strength_seconds) == (4, 5, 60)


def test_a_given_configuration_replaces_the_committed_one():
    assert configured("not even TOML", config={"budget": {"tokens": 7}}).budget.tokens == 7


def test_ceilings_forbid_allow_and_impose():
    config = configured(
        "[environment]\nfollow_patch = true\n[review]\nenabled = false\n",
        operator_config={"model": {"enabled": False}},
        overrides={"model": {"enabled": True}, "sandbox": {"backend": "bubblewrap"}},
        ceilings={
            "environment": {"follow_patch": False},
            "review": {"enabled": True},
            "sandbox": {"backend": "docker"},
        },
    )
    assert not any([config.environment.follow_patch, config.review.enabled, config.model.enabled])
    assert config.sandbox.backend == "docker"


@pytest.mark.parametrize("layer", ["operator_config", "ceilings"])
@pytest.mark.parametrize("limit", [{"enabled": False}, {"rounds": 1}])
def test_a_submitter_gets_a_repair_unless_the_operator_forbids_it(layer, limit):
    asked = {"overrides": {"repair": {"enabled": True, "rounds": 2}}, "trusted": False}
    assert configured(**asked).repair.enabled
    assert not configured(trusted=False).repair.enabled
    with pytest.raises(UsageError, match="may not raise `repair"):
        configured(**asked, **{layer: {"repair": limit}})


def test_a_submitter_may_lower_budgets_and_turn_things_off():
    config = configured(overrides={"budget": {"tokens": 5}, "review": {"enabled": False}}, trusted=False)
    assert (config.budget.tokens, config.review.enabled) == (5, False)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"budget": {"tokens": 101}}, "raise `budget.tokens` from 100"),
        ({"model": {"enabled": True}}, "raise `model.enabled`"),
        ({"test": {"command": "true"}}, "set `test.command`"),
        ({"environment": {"variables": {"A": "b"}}}, "set `environment.variables.A`"),
        ({"gate": {"allow": ["no_evidence"]}}, "set `gate.allow`"),
        ({"test": {"min_ran": 0}}, "set `test.min_ran`"),
        ({"scope": {"protected": []}}, "set `scope.protected`"),
    ],
)
def test_a_submitter_may_do_no_more(overrides, words):
    with pytest.raises(UsageError, match=words):
        configured("[budget]\ntokens = 100\n[model]\nenabled = false", overrides=overrides, trusted=False)


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("[budget]\ntokns = 1", "no key `budget.tokns`. Did you mean `budget.tokens`"),
        ("[budget]\nbuild-seconds = 1", "Did you mean `budget.build_seconds`"),
        ("tokens = 1", "Did you mean `budget.tokens`"),
        ("[tests]\ncommand = 'x'", r"Did you mean `test`\?"),
        ("[[review.lens]]\nname = 'security'\npromt = 'x'", "Did you mean `review.lens.0.prompt`"),
        ("zzz = 1", "The keys there are toolchain"),
        ("[budget]\ntokens = -1", "`budget.tokens` = -1 is not valid"),
        ("[budget]\ntokens = 'many'", "'many' is not valid"),
        ("gate.allow = ['docs_only', 'regression']", "'regression' is no reason of `unproven`.*tests_only"),
        ("gate.allow = 'docs-only'", "'docs-only' is no reason of `unproven`.*docs_only"),
        ("test.min_ran = 50", "`test.min_ran` = 50 is not valid"),
        ("budget = 5", "should be a table"),
        ("[budget\n", "not valid TOML.*line 1"),
        ("root =\xa0'x'", r"in .root =\\xa0"),
        (b"\n# \xe9", "Line 2 .* Save it as UTF-8"),
        ("toolchain = 'cobol'", "no toolchain 'cobol'"),
        ("checks.mypy = ['mypy', 'src']", "`checks.mypy` .* a command in one string, a table, or false"),
        ("checks.mypy = ' '", "the command of 'mypy' is empty"),
        ("checks.mypy.gate = false", "`mypy` has no command.*Add a line command"),
        ("checks.mypy.comand = 'mypy'", "Did you mean `checks.mypy.command`"),
        ("checks.typecheck.config_files = ['a\\']", "`checks.typecheck.config_files` is not valid"),
        ("root = '../up'", "no folder of the base"),
        ("[scope]\nallowed = ['a\\']", "`scope.allowed` is not valid"),
    ],
)
def test_mistakes_are_named(toml, words):
    with pytest.raises(UsageError, match=words):
        configured(toml)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding, tmp_path):
    (tmp_path / "c.toml").write_bytes('[test]\r\ncommand = """a\r\né"""'.encode(encoding))
    assert read_toml(tmp_path / "c.toml") == {"test": {"command": "a\né"}}


def test_checks_have_short_forms_and_are_written_only_when_set():
    config = configured(
        "[checks]\nmypy = 'mypy src'\ntypecheck = false", overrides={"checks": {"mypy": {"gate": False}}}
    )
    found = {name: (check.command, check.enabled, check.gate) for name, check in config.checks.items()}
    assert found == {"mypy": ("mypy src", True, False), "typecheck": (None, False, True)}
    assert "checks" not in configured().model_dump()


def test_an_unknown_project_is_told_what_to_write():
    with pytest.raises(UsageError, match=r'\[test\].*command = "make test"'):
        configured(files={"main.cob": ""})
    assert configured("test.command = 'make check'", {"main.cob": ""}).toolchain == "command"


@pytest.mark.parametrize(
    ("files", "subfolder", "root", "toolchain"),
    [
        (PYTHON, "tests", "", "python"),
        (MONOREPO, "services/api", "services/api", "python"),
        (MONOREPO, "services/web/tests", "services/web", "python"),
        (MONOREPO, "native/src", "native", "cpp"),
        ({f"only/{path}": text for path, text in PYTHON.items()}, "", "only", "python"),
        ({"a/x.py": "", "a/test_x.py": "", "b/test_y.py": ""}, "a", "a", "python"),
        ({"go.work": "use (\n./x\n./y\n)", "x/go.mod": "module x", "y/go.mod": "module y"}, "", "", "go"),
        ({"back/go.work": "use ./x", "back/x/go.mod": "module x"}, "", "back", "go"),
    ],
)
def test_the_root_is_the_nearest_project(files, subfolder, root, toolchain):
    config = configured(files=files, subfolder=subfolder)
    assert (config.root, config.toolchain) == (root, toolchain)


def test_at_the_top_of_a_monorepo_a_setting_must_say_which_project_it_is_for():
    assert configured("environment.variables.A = 'b'\nbudget.tokens = 1", MONOREPO).root == "native"
    with pytest.raises(UsageError, match=r"`test\.args` is for one.*in native, services/api, services/web"):
        configured("test.args = '-x'", MONOREPO)


def test_a_file_in_a_subfolder_speaks_of_that_folder():
    files = MONOREPO | {"services/api/patchwall.toml": "[scope]\nprotected = ['tests/', '/pyproject.toml']"}
    config = configured(files=files, subfolder="services/api/tests")
    assert config.root == "services/api"
    assert [path for path in files if matches(path, config.scope.protected)] == [
        "services/api/pyproject.toml",
        "services/api/tests/test_x.py",
    ]
