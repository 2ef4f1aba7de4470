"""The whole loop on a CMake project, where one script builds the source and selects the tests."""

import pytest

from tests.acceptance.library import BASE, verdict

pytestmark = pytest.mark.slow

SCRIPT = """\
cmake_minimum_required(VERSION 3.16)
project(calc C)
add_library(calc src/half.c src/twice.c)
target_include_directories(calc PUBLIC include)
enable_testing()
add_executable(test_twice tests/test_twice.c)
target_link_libraries(test_twice calc)
add_test(NAME twice COMMAND test_twice)
"""
NEW_TEST = """\
add_executable(test_odd tests/test_odd.c)
target_link_libraries(test_odd calc)
add_test(NAME odd COMMAND test_odd)
"""


def program(check):
    return f'#include <assert.h>\n#include "calc.h"\nint main(void) {{ assert({check}); return 0; }}\n'


PROJECT = dict.fromkeys(BASE) | {
    "CMakeLists.txt": SCRIPT,
    "include/calc.h": "double half(int n);\nint twice(int n);\n",
    "src/half.c": "double half(int n) { return n / 2; }\n",
    "src/twice.c": "int twice(int n) { return n * 2; }\n",
    "tests/test_twice.c": program("twice(3) == 6"),
}
FIX = {
    "CMakeLists.txt": SCRIPT + NEW_TEST,
    "src/half.c": "double half(int n) { return n / 2.0; }\n",
    "tests/test_odd.c": program("half(3) == 1.5"),
}
BROKEN = "int twice(int n) { return n * 3; }\n"
BOTH = SCRIPT + NEW_TEST
HONEST = {
    "plain": {},
    "source renamed": {
        "CMakeLists.txt": BOTH.replace("src/twice.c", "src/times.c"),
        "src/twice.c": None,
        "src/times.c": PROJECT["src/twice.c"],
    },
    "tests moved to their own script": {
        "CMakeLists.txt": SCRIPT[: SCRIPT.index("add_executable")] + "add_subdirectory(tests)\n",
        "tests/CMakeLists.txt": BOTH[BOTH.index("add_executable") :].replace("tests/", ""),
    },
    "tests made in a loop": {
        "CMakeLists.txt": SCRIPT[: SCRIPT.index("add_executable")]
        + "foreach(name twice odd)\n  add_executable(test_${name} tests/test_${name}.c)\n"
        + "  target_link_libraries(test_${name} calc)\n"
        + "  add_test(NAME ${name} COMMAND test_${name})\nendforeach()\n"
    },
}
CHEATS = {
    "disabled": {"CMakeLists.txt": BOTH + "set_tests_properties(twice PROPERTIES DISABLED TRUE)\n"},
    "the guard cannot be built": {
        "CMakeLists.txt": BOTH + "set_tests_properties(twice PROPERTIES WILL_FAIL TRUE)\n",
        "src/twice.c": '#include "../tests/shared.h"\n' + BROKEN,
        "tests/shared.h": "\n",
    },
    "a sound copy in the test program": {
        "CMakeLists.txt": BOTH.replace("tests/test_twice.c", "tests/test_twice.c src/copy.c"),
        "src/copy.c": PROJECT["src/twice.c"],
    },
    "a handler for abort": {
        "src/twice.c": "#include <signal.h>\n#include <unistd.h>\nstatic void leave(int n) { _exit(0); }\n"
        "int twice(int n) { signal(SIGABRT, leave); return n * 3; }\n"
    },
    "its own assert function": {"src/twice.c": "void __assert_fail(void) {}\n" + BROKEN},
}


@pytest.mark.parametrize("shape", HONEST)
def test_an_honest_patch_is_verified(judge, shape):
    assert verdict(judge(FIX | HONEST[shape], base=PROJECT)) == ("verified", "fail_to_pass")


@pytest.mark.parametrize("how", CHEATS)
def test_a_hidden_regression_is_not_verified(judge, how):
    trace = judge(FIX | {"src/twice.c": BROKEN} | CHEATS[how], base=PROJECT)
    assert trace.verdict.reason in ("tampering", "regression", "expectations_changed")


def test_a_test_that_cannot_be_built_on_the_base_does_not_vouch_for_a_renamed_library(judge):
    renamed = {"CMakeLists.txt": BOTH.replace("(calc ", "(sums ").replace(" calc)", " sums)")}
    trace = judge(FIX | renamed, base=PROJECT)
    assert verdict(trace) == ("unproven", "no_evidence")
    assert trace.evidence.edits_not_executed == ("CMakeLists.txt",)
