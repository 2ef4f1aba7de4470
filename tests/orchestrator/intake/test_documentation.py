import re
import tomllib

from patchwall.intake.configuration import validate
from patchwall.intake.inputs.manifest import Entry
from tests.support.config_reference import PAGE, page, tables


def test_every_key_has_a_meaning():
    assert not [(name, key) for name, fields in tables() for key, (_, text) in fields.items() if not text]


def test_the_page_lists_every_key_as_it_is():
    assert PAGE.read_text() == page(), "Run: python -m tests.support.config_reference"


def test_the_example_is_valid():
    example = re.search(r"```toml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    assert validate(tomllib.loads(example), "the example").budget.tokens == 20000


def test_every_key_of_a_manifest_is_documented():
    text = PAGE.with_name("inputs.md").read_text()
    assert not [key for key in Entry.model_fields if f"`{key}`" not in text]
