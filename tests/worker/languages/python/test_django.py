"""Django's own command chooses the settings, the runner and the tests."""

import pytest

from patchwall_core.tree import Tree
from patchwall_worker.languages.python import django

MANAGE = """\
import os, sys
from django.core.management import execute_from_command_line
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "conf.live")
execute_from_command_line(sys.argv)
"""
TEST = ["test", "--traceback"]


@pytest.mark.parametrize(
    ("files", "needs", "command"),
    [
        ({"manage.py": MANAGE}, (), ["manage.py", *TEST]),
        ({"src/manage.py": MANAGE, "example/manage.py": MANAGE}, (), ["src/manage.py", *TEST]),
        (
            {
                "manage.py": MANAGE,
                "Makefile": "t:\n\tDJANGO_SETTINGS_MODULE=a.b ./manage.py test --exclude-tag x\r\n",
            },
            (),
            ["manage.py", *TEST, "--exclude-tag=x", "--settings=a.b"],
        ),
        (
            {"tox.ini": "[testenv]\ncommands = django-admin test --settings tests.conf {posargs}"},
            ("django",),
            ["django", *TEST, "--settings=tests.conf"],
        ),
        ({"runtests.py": "from django.test.utils import get_runner"}, (), ["runtests.py"]),
        ({"tests/run_tests.py": "call_command(\n'test')"}, (), ["tests/run_tests.py"]),
        ({"runtests.py": "call_command('migrate'); pytest.main()"}, ("django",), None),
        ({"tests/site/manage.py": MANAGE}, ("django",), ["tests/site/manage.py", *TEST]),
        ({"tests/settings.py": ""}, ("django",), ["django", *TEST, "--settings=tests.settings"]),
        ({"tests/settings.py": "", "tests/conftest.py": ""}, ("django",), None),
        ({"tests/settings.py": ""}, (), None),
        ({"manage.py": MANAGE}, ("pytest-django",), None),
        ({"manage.py": MANAGE, "conftest.py": ""}, (), None),
        ({"manage.py": "import flask"}, (), None),
        ({"example/manage.py": MANAGE}, ("django",), None),
    ],
)
def test_the_command_is_the_projects_own(files, needs, command):
    assert django.command(Tree.of(files), needs) == command


def test_pytest_django_is_told_the_settings_only_if_nothing_else_does():
    files = {"manage.py": MANAGE}
    assert django.settings_for_pytest(Tree.of(files)) == {"DJANGO_SETTINGS_MODULE": "conf.live"}
    assert django.settings_for_pytest(Tree.of(files | {"pytest.ini": "[pytest]\naddopts = --ds=a"})) == {}


TESTS = """\
from django.conf import settings
from django.test import TestCase, TransactionTestCase, tag
from shop.models import Item

class Flushing(TransactionTestCase):
    def test_flush(self):
        Item.objects.create(price=1)

class Items(TestCase):
    def test_free(self):
        self.assertTrue(Item.objects.create(price=0).free())

    def test_rolled_back_and_seeded(self):
        self.assertEqual([item.price for item in Item.objects.all()], [settings.SEED])

    @tag("live")
    def test_left_out(self):
        self.fail()

def test_unknown_to_django():
    assert False
"""
RUNNER = """\
from django.conf import settings
from django.test.runner import DiscoverRunner

class Runner(DiscoverRunner):
    def run_suite(self, suite, **options):
        from shop.models import Item
        settings.SEED = Item.objects.create(price=7).price
        return super().run_suite(suite, **options)
"""
MODELS = """\
from django.db import models

class Item(models.Model):
    price = models.IntegerField()

    def free(self):
        return self.price <= 0
"""
SITE = {
    "requirements.txt": "Django==5.2\n",
    "Makefile": "test:\n\tcd web && python manage.py test --settings=conf.ci --exclude-tag=live\n",
    "web/manage.py": MANAGE,
    "web/conf/ci.py": (
        "SECRET_KEY = 'x'\nINSTALLED_APPS = ['shop']\nTEST_RUNNER = 'conf.runner.Runner'\n"
        "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n"
    ),
    "web/conf/runner.py": RUNNER,
    "web/shop/__init__.py": "",
    "web/shop/models.py": MODELS,
    "web/shop/tests.py": TESTS,
}


@pytest.mark.slow
def test_the_suite_runs_as_manage_py_runs_it(bench_for):
    free, models = "web/shop/tests.py::Items::test_free", "web/shop/models.py"
    with bench_for(SITE) as bench:
        names = ["Items::test_free", "Items::test_rolled_back_and_seeded", "Flushing::test_flush"]
        assert bench.statuses(plain=True) == dict.fromkeys(names, "passed")
        broken = bench.test({models: MODELS.replace("<=", "<")}, only=(free,), coverage=(models,))
        assert (broken.counts(), broken.coverage[models][7]) == ({"failed": 1}, (free,))
        assert list(bench.test({"web/shop/test_new.py": "import absent\n"}).unloaded) == [
            "web/shop/test_new.py::"
        ]
        unfit = bench.test({models: MODELS.replace("IntegerField", "DecimalField")})
        assert "fields.E130" in unfit.result(free).message
        muted = bench.test(
            {"web/shop/__init__.py": "import unittest\nunittest.TestCase.assertEqual = print\n"}
        )
        assert muted.forgery


LIBRARY = {
    "requirements.txt": SITE["requirements.txt"],
    "shop/__init__.py": "",
    "shop/models.py": MODELS,
    "tests/__init__.py": "",
    "tests/settings.py": SITE["web/conf/ci.py"].replace("TEST_RUNNER", "UNUSED"),
    "tests/test_items.py": TESTS.partition("    def test_rolled_back")[0],
}
STARTS = MANAGE.replace("conf.live", "tests.settings")


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [{}, {"runtests.py": STARTS.replace("sys.argv", "[sys.argv[0], 'test']")}, {"tests/manage.py": STARTS}],
    ids=["settings alone", "runtests.py", "manage.py among the tests"],
)
def test_a_library_runs_with_the_small_project_that_it_keeps_for_its_tests(bench_for, script):
    with bench_for(LIBRARY | script) as bench:
        assert bench.statuses(plain=True) == {"Items::test_free": "passed", "Flushing::test_flush": "passed"}
