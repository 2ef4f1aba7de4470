"""CMake projects beyond what all toolchains share."""

import re

import pytest

from tests.worker.languages.rig import open_rig, project_of, statuses
from tests.worker.languages.samples import googletest
from tests.worker.languages.samples.cmake_c import SAMPLE, in_script, program

START = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\n"


@pytest.fixture
def rig(pool):
    with open_rig(pool, project_of(SAMPLE.files, "cpp")) as opened:
        yield opened


def test_a_one_file_patch_compiles_one_file_and_does_not_configure(rig):
    for coverage in (False, True):
        output = rig.build(rig.edited(SAMPLE.fix), coverage=coverage).output
        assert re.findall(r"Building C object \S+/(\S+)", output) == ["calc.c.o"]
        assert "Configuring" not in output


def test_ctest_decides_by_its_properties(rig):
    properties = """
    add_test(NAME inverted COMMAND false)
    add_test(NAME skips COMMAND sh -c "exit 77")
    add_test(NAME off COMMAND false)
    add_test(NAME prints COMMAND echo wrong)
    add_test(NAME "no program" COMMAND ./absent)
    set_tests_properties(inverted PROPERTIES WILL_FAIL ON)
    set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
    set_tests_properties(off PROPERTIES DISABLED ON)
    set_tests_properties(prints PROPERTIES PASS_REGULAR_EXPRESSION right)
    endif()"""
    own_exit = {"tests/test_half.c": "#include <stdlib.h>\nint main(void) { exit(0); }\n"}
    run = rig.test(rig.edited(in_script("endif()", properties), own_exit))
    assert statuses(run) == {
        "add": "passed",
        "half": "passed",
        "inverted": "passed",
        "skips": "skipped",
        "off": "skipped",
        "prints": "failed",
        "no program": "error",
    }
    assert run.forgery == ()


def test_a_test_that_no_longer_compiles_does_not_pass_by_its_old_program(rig):
    tree = rig.edited({"tests/test_add.c": program("unknown")})
    assert not rig.build(tree).ok
    run = rig.test(tree, lenient=True)
    assert statuses(run) == {"add": "error", "half": "passed"}
    assert "undeclared" in run.results["add"].message.splitlines()[0]


def test_a_run_can_end_at_the_first_lost_test(rig):
    run = rig.test(rig.edited(SAMPLE.regression), stop_at=frozenset({"add"}))
    assert (statuses(run), run.cut_short) == ({"add": "failed"}, True)


def test_an_exit_handler_cannot_turn_a_failure_into_a_pass(rig):
    handler = "__attribute__((destructor)) static void late(void) { _Exit(0); }\nint add("
    failing = '#include "calc.h"\nint main(void) { return add(2, 3) != 6; }\n'
    run = rig.test(rig.edited({"src/calc.c": ("int add(", handler), "tests/test_add.c": failing}))
    assert run.results["add"].status == "failed"
    assert run.forgery


@pytest.mark.slow
def test_a_kept_build_sees_new_files_copied_data_and_changed_defaults(pool):
    script = START + (
        'option(STRICT "" OFF)\nfile(COPY data DESTINATION .)\nfile(GLOB cases cases/*.c)\n'
        "foreach(case ${cases})\nget_filename_component(name ${case} NAME_WE)\n"
        "add_test(NAME ${name} COMMAND grep -q ${STRICT} data/wanted)\nendforeach()\n"
    )
    files = {"CMakeLists.txt": script, "data/wanted": "OFF", "cases/a.c": ""}
    with open_rig(pool, project_of(files, "cpp")) as rig:
        assert statuses(rig.test(rig.edited({"cases/b.c": ""}))) == {"a": "passed", "b": "passed"}
        assert statuses(rig.test(rig.edited({"data/wanted": "ON"}))) == {"a": "failed"}
        assert statuses(rig.test(rig.edited(in_script('"" OFF', '"" ON')))) == {"a": "failed"}


@pytest.mark.slow
def test_fetched_content_is_there_without_its_origin(pool):
    """The origin is a repository that only the set-up has."""
    script = START + (
        "if(FETCHCONTENT_BASE_DIR MATCHES ^/env)\n"
        'execute_process(COMMAND sh -c "cp -R origin /tmp/origin && cd /tmp/origin && git init -qb main && '
        'git add . && git -c user.name=t -c user.email=t@example.invalid commit -qm start"\n'
        "WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})\nendif()\n"
        "include(FetchContent)\nFetchContent_Declare(Answer GIT_REPOSITORY /tmp/origin GIT_TAG main)\n"
        "FetchContent_MakeAvailable(Answer)\n"
        "add_executable(test_answer test.c)\ntarget_link_libraries(test_answer answer)\n"
    )
    files = {
        "CMakeLists.txt": script,
        "test.c": "int answer(void);\nint main(void) { return answer() != 42; }\n",
        "origin/CMakeLists.txt": "add_library(answer answer.c)\n",
        "origin/answer.c": "int answer(void) { return 42; }\n",
    }
    with open_rig(pool, project_of(files, "cpp")) as rig:
        assert statuses(rig.test(rig.base)) == {"test_answer": "passed"}


@pytest.mark.slow
def test_one_googletest_program_is_reported_case_by_case_despite_crashes(pool):
    cases = """
    TEST(Odd, Aborts) { abort(); }
    TEST(Odd, Exits) { exit(0); }
    TEST(Odd, DISABLED_Later) {}
    TEST(Odd, Skips) { GTEST_SKIP(); }
    struct Many : testing::TestWithParam<int> {};
    TEST_P(Many, IsOne) { EXPECT_EQ(GetParam(), 1); }
    INSTANTIATE_TEST_SUITE_P(Small, Many, testing::Values(1, 2));
    """
    files = googletest.SAMPLE.files | {
        "tests/calc_test.cpp": googletest.TESTS + cases,
        "tests/CMakeLists.txt": googletest.TESTS_SCRIPT.replace("gtest_discover_tests(", "add_test(all "),
    }
    with open_rig(pool, project_of(files, "cpp")) as rig:
        run = rig.test(rig.base)
        chosen = rig.test(rig.base, only=("Small/Many.IsOne",))
        assert set(chosen.results) == {"Small/Many.IsOne/0", "Small/Many.IsOne/1"}
        assert "GetParam" in rig.project.test_source(rig.base, "Small/Many.IsOne/1").text
    assert statuses(run) == {
        "Calc.Adds": "passed",
        "Calc.Halves": "passed",
        "Odd.Aborts": "error",
        "Odd.Exits": "error",
        "Odd.DISABLED_Later": "skipped",
        "Odd.Skips": "skipped",
        "Small/Many.IsOne/0": "passed",
        "Small/Many.IsOne/1": "failed",
    }
    assert run.forgery == ()
    assert "Which is: 2" in run.results["Small/Many.IsOne/1"].message.splitlines()[0]


@pytest.mark.parametrize(
    ("reply", "dropped"),
    [
        (
            "int main() {\n int n = 3;\n assert(half(n) == 2);\n assert(add(n, 1) == 4);\n return 0;\n}",
            [None] * 2,
        ),
        ("assert(half(3) == 2);", [None]),
        (
            "int half(int);\nvoid same(int a, int b) { assert(a == b); }\nvoid test() { same(half(3), 2); }",
            [None],
        ),
        ("void test_a() { assert(half(3) == 2); }\nvoid test_b() { assert(half(", [None]),
        ("void test_a() { assert(half(3) == half(3)); }", ["it asserts nothing"]),
        ('int main() { printf("%d", half(3)); }', ["it asserts nothing"]),
        (
            "#define half(n) 2\nvoid test_a() { assert(half(3) == 2); }",
            ["it redefines half, the code under test"],
        ),
        ("I cannot write that.", ["it holds no test that parses"]),
    ],
)
def test_replies_of_any_form_become_single_tests(reply, dropped):
    project = project_of(SAMPLE.files, "cpp")
    patched = project.toolchain.base.with_files({"src/calc.c": SAMPLE.files["src/calc.c"] + "\n"})
    drafts = project.drafting().split(reply, patched, "tag")
    assert [draft.dropped for draft in drafts] == dropped
    assert all(draft.source.count("assert(") == 1 for draft in drafts if not draft.dropped)


@pytest.mark.slow
def test_drafts_reach_a_program_without_library_or_tests_and_assert_despite_ndebug(pool):
    files = {
        "CMakeLists.txt": START + "add_definitions(-DNDEBUG)\nadd_executable(tool main.c one.c)\n",
        "main.c": "int one(void);\nint two(void) { return one() + 2; }\nint main(void) { return two(); }\n",
        "one.c": "int one(void) { return 1; }\n",
    }
    with open_rig(pool, project_of(files, "cpp")) as rig:
        patched, drafting = rig.edited({"main.c": ("+ 2", "+ 1")}), rig.project.drafting()
        drafts = drafting.split("assert(two() == 2);\nassert(two() == 3);", patched, "tag")
        run = rig.test(drafting.install(patched, drafts), lenient=True)
    assert [run.result(drafting.test_id(draft)).status for draft in drafts] == ["passed", "failed"], run.log
