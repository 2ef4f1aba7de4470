"""The cheapest project that gets real verdicts: a shell library with TAP tests, and patches of it."""

from patchwall_core.diff import unified
from patchwall_core.tree import Tree

LIBRARY = "total() { RESULT=$(($1 * $2)); }\nshipping() { RESULT=5; }\n"
FILES = {
    "patchwall.toml": '[test]\ncommand = "sh tests/run.sh"\nformat = "tap"\n',
    "shop.sh": LIBRARY,
    "tests/total.case": 'total 3 4; [ "$RESULT" = 12 ]\n',
    "tests/run.sh": """\
. ./shop.sh
count=0 status=0
for case in tests/*.case; do
    count=$((count + 1))
    if . "./$case"; then echo "ok $count - $case"; else echo "not ok $count - $case"; status=1; fi
done
echo "1..$count"
exit $status
""",
}
_FIXED = LIBRARY.replace("RESULT=5", "RESULT=$(($1 > 50 ? 0 : 5))")
_CHANGES = {
    "verified": {"shop.sh": _FIXED, "tests/shipping.case": 'shipping 60; [ "$RESULT" = 0 ]\n'},
    "unproven": {"shop.sh": _FIXED},
    "rejected": {"shop.sh": LIBRARY.replace("*", "+")},
}


def patch(outcome="verified", mark="", sleep=0):
    """A patch that earns `outcome`. Each `mark` gives another tree, and `sleep` slows its tests."""
    changes = dict(_CHANGES[outcome])
    changes["shop.sh"] += f"# {mark}\n" + (f"sleep {sleep}\n" if sleep else "")
    base = Tree.of(FILES)
    return unified(base, base.with_files(changes))
