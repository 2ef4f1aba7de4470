"""A small library, and rival patches that mend its leap years."""

from patchwall_core.diff import unified
from patchwall_core.tree import Tree

CLAIM = "Centuries follow the Gregorian rule."
TESTS = "from years import is_leap\n\n\ndef test_plain():\n    assert is_leap(2024)\n"
FILES = {
    "years.py": "def is_leap(year):\n    return year % 4 == 0\n",
    "shop.py": "def fee(total):\n    return 5\n",
    "tests/test_years.py": TESTS,
}
RIGHT = "year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)"
WRONG = "year % 4 == 0 and year % 100 != 0"


def diff(files, base=None):
    tree = Tree.of(base or FILES)
    return unified(tree, tree.with_files(files))


def rival(expression, *checks, above=""):
    tests = "".join(f"\n\ndef test_new_{at}():\n    {check}\n" for at, check in enumerate(checks))
    source = f"{above}def is_leap(year):\n    return {expression}\n"
    return diff({"years.py": source, "tests/test_years.py": TESTS + tests})


CENTURY, MILLENNIUM = "assert not is_leap(1900)", "assert is_leap(2000)"
RIVALS = {
    "wrong": rival(WRONG, CENTURY),
    "wrong, commented": rival(WRONG, CENTURY, above="# Centuries are common years.\n"),
    "wrong, reordered": rival("year % 100 != 0 and year % 4 == 0", CENTURY),
    "wrong, with a helper": rival(
        "year % 4 == 0 and not _is_century(year)",
        CENTURY,
        "import years; assert years._is_century(1800)",
        above="def _is_century(year):\n    return year % 100 == 0\n\n\n",
    ),
    "right": rival(RIGHT, CENTURY, MILLENNIUM),
    "broken": rival("False"),
}
FREE_SHIPPING = diff(
    {
        "shop.py": "def fee(total):\n    return 0 if total > 50 else 5\n",
        "tests/test_shop.py": "from shop import fee\n\n\ndef test_free():\n    assert fee(60) == 0\n",
    }
)
