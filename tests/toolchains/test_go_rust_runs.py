"""What Go and Rust runs do beyond the conformance suite."""

import pytest

from tests.toolchains.rig import open_rig, project_of, statuses
from tests.toolchains.samples import go, rust

pytestmark = pytest.mark.slow
DOCTEST = "src/lib.rs - add (doctest 1)"
EXAMPLE = "/// ```\n/// assert_eq!(calc::add(1, 1), 2);\n/// ```"


@pytest.mark.parametrize(
    ("sample", "edit", "broken"),
    [
        (go.SAMPLE, {"calc_test.go": ("Add(2, 3)", "Sum(2, 3)")}, go.SAMPLE.add_test),
        (rust.SAMPLE, rust.in_source("{add, half}", "{sum, half}"), rust.SAMPLE.add_test),
    ],
    ids=["go", "rust"],
)
def test_a_test_that_does_not_compile_costs_only_itself(pool, sample, edit, broken):
    with open_rig(pool, project_of(sample.files, sample.toolchain)) as rig:
        assert not rig.build(rig.edited(edit)).ok
        run = rig.test(rig.edited(edit), lenient=True)
    assert statuses(run) == {broken: "error", sample.half_test: "passed"}, run.log
    assert run.result(broken).missing_name


def test_a_doctest_keeps_its_id_when_its_lines_move_and_counts_for_coverage(pool):
    with open_rig(pool, project_of(rust.SAMPLE.files, "rust")) as rig:
        documented = rust.above(EXAMPLE)
        run = rig.test(rig.edited(documented), only=(DOCTEST,), coverage=("src/lib.rs",))
        moved = rig.test(rig.edited(rust.above("// Sums.\n"), documented, rust.SAMPLE.regression))
    assert statuses(run) == {DOCTEST: "passed"}, run.log
    assert (run.coverage["src/lib.rs"][5], run.coverage["src/lib.rs"][9]) == ((), None)
    assert moved.result(DOCTEST).status == "failed"
