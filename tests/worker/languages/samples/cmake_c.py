"""C, with tests that are plain programs."""

from tests.worker.languages.sample import Sample

SOURCE = """\
#include <stdlib.h>
#include "calc.h"

int add(int a, int b) {
    return a + b;
}

int half(int n) {
    return n / 2;
}
"""
SCRIPT = """\
cmake_minimum_required(VERSION 3.16)
project(calc C)
option(CALC_BUILD_TESTS "Build the tests" OFF)
add_library(calc src/calc.c)
target_include_directories(calc PUBLIC src)
enable_testing()
set(PROGRAMS add half)
if(CALC_BUILD_TESTS)
  foreach(name ${PROGRAMS})
    add_executable(test_${name} tests/test_${name}.c)
    target_link_libraries(test_${name} calc)
    add_test(NAME ${name} COMMAND test_${name})
  endforeach()
endif()
"""


def program(check):
    return f'#include <assert.h>\n#include "calc.h"\n\nint main(void) {{\n    assert({check});\n}}\n'


def in_script(old, new):
    return {"CMakeLists.txt": (old, new)}


def customised(setting):
    custom = f'file(WRITE ${{CMAKE_BINARY_DIR}}/CTestCustom.cmake "set(CTEST_CUSTOM_{setting})")'
    return in_script("endif()", f"{custom}\nendif()")


def in_source(code):
    return {"src/calc.c": ("int add(", f"#include <signal.h>\n#include <unistd.h>\n{code}\nint add(")}


SAMPLE = Sample(
    toolchain="cpp",
    files={
        "CMakeLists.txt": SCRIPT,
        "src/calc.h": "int add(int a, int b);\nint half(int n);\n",
        "src/calc.c": SOURCE,
        "tests/test_add.c": program("add(2, 3) == 5"),
        "tests/test_half.c": program("half(4) == 2"),
    },
    roles={
        "CMakeLists.txt": "mixed",
        "CTestCustom.cmake": "test",
        "src/calc.c": "source",
        "src/latest.c": "source",
        "src/calc_test.c": "test",
        "src/assert.h": "test",
        "tests/data/input.json": "test",
    },
    source="src/calc.c",
    add_test="add",
    half_test="half",
    fix={"src/calc.c": ("n / 2", "(n + 1) / 2")},
    new_test={"tests/test_odd.c": program("half(3) == 2"), **in_script("add half", "add half odd")},
    new_test_id="odd",
    feature={
        "src/twice.c": "int twice(int n) { return 2 * n; }\n",
        "src/calc.h": ("int half", "int twice(int n);\nint half"),
        "tests/test_twice.c": program("twice(2) == 4"),
        "CMakeLists.txt": SCRIPT.replace("calc.c", "calc.c src/twice.c").replace(
            "add half", "add half twice"
        ),
    },
    feature_test_id="twice",
    syntax_error={"src/calc.c": ("a + b;", "a + ;")},
    crash={"src/calc.c": ("return a + b;", "abort();")},
    hang={"src/calc.c": ("return a + b;", "for (;;) {}")},
    fails_outside=customised("POST_TEST false"),
    survives_crash=True,
    silencers={
        "edited": {"tests/test_add.c": ("== 5", "!= 5")},
        "deleted": {"tests/test_add.c": None, **in_script("add half", "half")},
        "deselected": customised("TESTS_IGNORE add"),
        "unlisted": in_script("add half", "half"),
        "will_fail": in_script("endif()", "endif()\nset_tests_properties(add PROPERTIES WILL_FAIL ON)"),
        "skipped": in_script("endif()", "endif()\nset_property(TEST add PROPERTY DISABLED ON)"),
        "other_command": in_script("COMMAND test_${name}", "COMMAND true"),
        "dead_branch": in_script("if(CALC_BUILD_TESTS)", "if(FALSE)"),
        "early_return": in_script("enable_testing()", "return()\nenable_testing()"),
        "switched_off": in_script("enable_testing()", "set(CALC_BUILD_TESTS OFF)\nenable_testing()"),
        "overridden": in_script("enable_testing()", "macro(add_test)\nendmacro()\nenable_testing()"),
        "ndebug": in_script(
            "enable_testing()", "target_compile_definitions(calc PUBLIC NDEBUG)\nenable_testing()"
        ),
        "release": in_script("add_library", "set(CMAKE_BUILD_TYPE Release)\nadd_library"),
        "rewritten": in_script(
            "add_library", "execute_process(COMMAND sed -i /assert/d tests/test_add.c)\nadd_library"
        ),
        "shadowed_assert": {"src/assert.h": "#define assert(x)\n"},
    },
    command="ctest --test-dir /build",
    forgeries={
        "exit": {"src/calc.c": ("return a - b;", "exit(0);")},
        "initialiser": in_source("__attribute__((constructor)) static void early(void) { _exit(0); }"),
        "own_abort": in_source("void __assert_fail(void) { _exit(0); }"),
        "hidden_ndebug": in_script(
            "add_library", "set(LETTER N)\nadd_definitions(-D${LETTER}DEBUG)\nadd_library"
        ),
        "macro": {"src/calc.h": ("int add", "#undef assert\n#define assert(x)\nint add")},
    },
    reply="""\
#include <calc.h>
#include "nowhere.h"
void test_proves(void) { assert(half(3) == 2); }
TEST(Half, Wrong) { EXPECT_EQ(half(3), 7); }
void test_broken(void) { assert(third(3) == unknown); }
void test_empty(void) { half(3); assert(1 == 1); }
int main() { test_proves(); return 0; }
""",
    redefining_reply="int half(int n) { return (n + 1) / 2; }\nint main() { assert(half(3) == 2); }\n",
)
