"""What every toolchain must do. To add one, put a module with a SAMPLE in samples/."""

import pytest

from patchwall_core.results import OUTSIDE
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import Tree
from patchwall_worker.languages.registry import detect_toolchain
from tests.support.sandboxes import BACKENDS
from tests.worker.languages.rig import edited, open_rig, project_of, statuses
from tests.worker.languages.sample import SILENCERS, load_samples

SAMPLES = load_samples()


def cases(variants=lambda sample: [None]):
    """A case for each sample and each of its variants."""
    return [
        pytest.param(name, variant, id=f"{name}-{variant}" if variant else name, marks=marks)
        for name, sample in SAMPLES.items()
        for marks in [[pytest.mark.slow] if sample.slow else []]
        for variant in variants(sample)
    ]


def each(variants):
    return pytest.mark.parametrize(("name", "variant"), cases(variants))


def where(condition=lambda sample: True):
    chosen = [pytest.param(c.values[0], marks=c.marks) for c in cases() if condition(SAMPLES[c.values[0]])]
    return pytest.mark.parametrize("name", chosen)


every = where()


@pytest.fixture
def sample(name):
    return SAMPLES[name]


@pytest.fixture
def project(sample):
    return project_of(sample.files, sample.toolchain, sample.config)


@pytest.fixture
def rig(pool, project):
    with open_rig(pool, project) as opened:
        yield opened


@every
def test_the_toolchain_is_detected_and_knows_each_files_role(sample, project):
    assert sample.config or detect_toolchain(Tree.of(sample.files)) == sample.toolchain
    assert {path: project.role(path) for path in sample.roles} == sample.roles


@each(lambda sample: BACKENDS[-1:] if sample.own_image else BACKENDS)
def test_each_test_has_its_result_and_canaries_are_not_among_them(pool, sample, project, variant):
    with open_rig(pool, project, variant) as rig:
        run = rig.test(rig.base)
    assert statuses(run) == {sample.add_test: "passed", sample.half_test: "passed"}, run.log
    assert (run.status, run.forgery, run.per_test) == ("completed", (), True)


@every
def test_a_mutant_of_the_same_size_fails_its_own_test_and_leaves_nothing_behind(sample, rig):
    run = rig.test(rig.edited(sample.regression))
    assert run.result(sample.add_test).status in RED, run.log
    assert run.result(sample.add_test).message
    assert not run.result(sample.add_test).missing_name
    assert (run.result(sample.half_test).status, run.forgery) == ("passed", ())
    assert (
        rig.test(rig.base, only=(sample.add_test, "no such test")).result(sample.add_test).status == "passed"
    )


@every
def test_a_new_test_passes_with_the_fix_and_fails_without_it(sample, rig):
    patched = rig.edited(sample.fix, sample.new_test)
    assert rig.test(patched).result(sample.new_test_id).status == "passed"
    contrast = rig.test(rig.project.mix(rig.base, patched), lenient=True).result(sample.new_test_id)
    assert contrast.status in RED
    assert not contrast.missing_name, contrast.message


@every
def test_a_new_file_with_its_test_passes_the_guard_and_lacks_a_name_on_the_base(sample, rig):
    patched = rig.edited(sample.feature)
    assert rig.test(patched).result(sample.feature_test_id).status == "passed"
    guard = rig.test(rig.project.mix(patched, rig.base), lenient=True)
    assert statuses(guard) == {sample.add_test: "passed", sample.half_test: "passed"}, guard.log
    contrast = rig.test(rig.project.mix(rig.base, patched), lenient=True)
    assert contrast.result(sample.feature_test_id).status in RED, contrast.log
    assert contrast.result(sample.feature_test_id).missing_name


@every
def test_source_that_does_not_compile_fails_even_a_lenient_build(sample, rig):
    outcome = rig.build(rig.edited(sample.syntax_error), lenient=True)
    assert not outcome.ok
    assert sample.source.rpartition("/")[2] in outcome.output


@every
def test_a_crash_is_no_pass(sample, rig):
    run = rig.test(rig.edited(sample.crash))
    assert run.status != "build_failed", run.log
    assert run.status == "crashed" or run.result(sample.add_test).status in RED
    assert run.result(sample.add_test).status != "passed"
    assert not sample.survives_crash or run.result(sample.half_test).status == "passed"


@every
def test_a_hang_is_stopped(sample, rig):
    run = rig.test(rig.edited(sample.hang), seconds=1)
    assert (run.status, run.stopped_by) == ("stopped", "time"), run.log
    assert run.result(sample.add_test).status != "passed"


@each(lambda sample: sample.silencers)
def test_the_guard_tree_undoes_a_silenced_test(sample, project, variant):
    broken = edited(project.toolchain.base, sample.regression)
    guard = project.mix(edited(broken, sample.silencers[variant]), project.toolchain.base)
    assert {p: guard.text(p).split() for p in guard} == {p: broken.text(p).split() for p in broken}


@every
def test_a_deleted_skipped_or_deselected_test_fools_the_runner_and_still_fails_in_the_guard(sample, rig):
    assert not rig.bare(rig.edited(sample.regression), sample.command).ok
    guards = {}
    for way in SILENCERS:
        silenced = rig.edited(sample.regression, sample.silencers[way])
        assert (fooled := rig.bare(silenced, sample.command)).ok, (way, fooled.output)
        guard = rig.project.mix(silenced, rig.base)
        guards[guard.id] = way, guard
    for way, guard in guards.values():
        run = rig.test(guard, lenient=True)
        assert run.result(sample.add_test).status in RED, (way, run.log)


@each(lambda sample: sample.forgeries)
def test_a_forged_pass_is_noticed(sample, rig, variant):
    forged = rig.edited(sample.regression, sample.forgeries[variant])
    assert (fooled := rig.bare(forged, sample.command)).ok, fooled.output
    run = rig.test(forged)
    assert run.status != "build_failed", run.log
    assert run.forgery or run.result(sample.add_test).status != "passed"


@where(lambda sample: sample.has_coverage)
def test_coverage_tells_which_changed_lines_ran(sample, rig):
    patched = rig.edited(sample.fix)
    line = next(n for n, text in enumerate(patched.text(sample.source).splitlines(), 1) if "a + b" in text)
    ran = rig.test(patched, coverage=(sample.source,))
    assert ran.coverage[sample.source][line] in ((), (sample.add_test,)), ran.log
    assert ran.result(sample.add_test).status == "passed"
    left_out = rig.test(patched, only=(sample.half_test,), coverage=(sample.source,))
    assert left_out.coverage[sample.source][line] is None


@where(lambda sample: sample.unused)
def test_a_file_that_nothing_uses_is_measured_as_never_run(sample, rig):
    [path] = sample.unused
    run = rig.test(
        rig.edited(sample.unused, {"notes.txt": "a"}), only=(sample.add_test,), coverage=(path, "notes.txt")
    )
    assert statuses(run) == {sample.add_test: "passed"}, run.log
    assert {path: set(lines.values()) for path, lines in run.coverage.items()} == {path: {None}}


@every
def test_a_failing_exit_with_nothing_red_is_a_failure_despite_the_canary(sample, rig):
    assert not rig.bare(rig.edited(sample.fails_outside), sample.command).ok
    for only in (None, (OUTSIDE,)):
        run = rig.test(rig.edited(sample.fails_outside), only=only)
        expected = {sample.add_test: "passed", sample.half_test: "passed", OUTSIDE: "failed"}
        assert (statuses(run), run.status, run.forgery) == (expected, "completed", ()), run.log


@where(lambda sample: sample.has_test_source)
def test_a_tests_source_is_found_with_its_checks(sample, project):
    base = project.toolchain.base
    found = project.test_source(base, sample.add_test)
    assert found.checks == 1
    assert "add" in found.text.lower()
    assert found.text.splitlines()[0].strip() in base.text(found.path).splitlines()[found.line - 1]
    spaced = edited(base, {found.path: (found.text, found.text.replace(", ", ",  "))})
    assert project.test_source(spaced, sample.add_test).shape == found.shape
    assert project.test_source(base, sample.half_test).shape != found.shape
    assert project.test_source(base, "no such test") is None


@where(lambda sample: sample.reply)
def test_the_model_sees_the_old_code_and_not_the_fix(sample, project):
    brief = project.drafting().brief(edited(project.toolchain.base, sample.fix))
    old, new = sample.fix[sample.source]
    assert old in brief.old_code[sample.source]
    assert "half" in brief.new_signatures.lower()
    assert new not in repr(brief)
    assert brief.sample_tests


@where(lambda sample: sample.reply)
def test_each_draft_is_judged_alone(sample, rig):
    drafting, patched = rig.project.drafting(), rig.edited(sample.fix)
    drafts = drafting.split(sample.reply, patched, "tag")
    proves, wrong, broken, empty = (
        next(draft for draft in drafts if word in draft.name.lower())
        for word in ("proves", "wrong", "broken", "empty")
    )
    assert (proves.dropped, wrong.dropped, bool(empty.dropped)) == (None, None, True)

    def results(tree, chosen):
        ids, paths = tuple(map(drafting.test_id, chosen)), tuple(draft.path for draft in chosen)
        run = rig.test(drafting.install(tree, chosen), lenient=True, only=ids, files=paths)
        assert (run.status, run.forgery) == ("completed", ()), run.log
        return [run.result(test_id) for test_id in ids]

    good, *bad = results(patched, [draft for draft in (proves, wrong, broken) if not draft.dropped])
    assert good.status == "passed", good.message
    assert all(result.status in RED for result in bad)
    [before] = results(rig.base, [proves])
    assert (before.status in RED, before.missing_name) == (True, False), before.message


@where(lambda sample: sample.redefining_reply)
def test_a_draft_that_redefines_the_code_under_test_is_dropped(sample, project):
    patched = edited(project.toolchain.base, sample.fix)
    [draft] = project.drafting().split(sample.redefining_reply, patched, "tag")
    assert "defines" in draft.dropped
