"""C++, with GoogleTest cases that CMake discovers."""

from tests.worker.languages.sample import Sample

HEADER = "#pragma once\nnamespace calc {\nint add(int a, int b);\nint half(int n);\n}\n"
SOURCE = """\
#include <cstdlib>
#include "calc/calc.hpp"

namespace calc {
int add(int a, int b) {
    return a + b;
}

int half(int n) {
    return n / 2;
}
}
"""
ROOT_SCRIPT = """\
cmake_minimum_required(VERSION 3.16)
project(calc CXX)
add_library(calc src/calc.cpp)
target_include_directories(calc PUBLIC include)
include(CTest)
add_subdirectory(tests)
"""
TESTS_SCRIPT = """\
find_package(GTest REQUIRED)
add_executable(calc_tests calc_test.cpp)
target_link_libraries(calc_tests calc GTest::gtest_main)
include(GoogleTest)
gtest_discover_tests(calc_tests)
"""
TESTS = """\
#include <gtest/gtest.h>
#include "calc/calc.hpp"

TEST(Calc, Adds) { EXPECT_EQ(calc::add(2, 3), 5); }
TEST(Calc, Halves) { EXPECT_EQ(calc::half(4), 2); }
"""

SAMPLE = Sample(
    toolchain="cpp",
    slow=True,
    files={
        "CMakeLists.txt": ROOT_SCRIPT,
        "include/calc/calc.hpp": HEADER,
        "src/calc.cpp": SOURCE,
        "tests/CMakeLists.txt": TESTS_SCRIPT,
        "tests/calc_test.cpp": TESTS,
    },
    roles={"include/calc/calc.hpp": "source", "include/gtest/gtest.h": "test", "tests/calc_test.cpp": "test"},
    source="src/calc.cpp",
    add_test="Calc.Adds",
    half_test="Calc.Halves",
    fix={"src/calc.cpp": ("n / 2", "(n + 1) / 2")},
    new_test={"tests/calc_test.cpp": TESTS + "TEST(Calc, RoundsUp) { EXPECT_EQ(calc::half(3), 2); }\n"},
    new_test_id="Calc.RoundsUp",
    feature={
        "src/twice.cpp": "int twice(int n) { return 2 * n; }\n",
        "include/calc/twice.hpp": "int twice(int n);\n",
        "CMakeLists.txt": ("src/calc.cpp", "src/calc.cpp src/twice.cpp"),
        "tests/calc_test.cpp": TESTS
        + '#include "calc/twice.hpp"\nTEST(Calc, Twice) { EXPECT_EQ(twice(2), 4); }\n',
    },
    feature_test_id="Calc.Twice",
    syntax_error={"src/calc.cpp": ("a + b;", "a + ;")},
    crash={"src/calc.cpp": ("return a + b;", "std::abort();")},
    hang={"src/calc.cpp": ("return a + b;", "for (volatile int n = 0;; n = 0) {}")},
    fails_outside={
        "tests/calc_test.cpp": TESTS + "int main(int n, char** v) { testing::InitGoogleTest(&n, v);\n"
        "return RUN_ALL_TESTS() | !testing::GTEST_FLAG(list_tests); }\n"
    },
    unused={"src/apart.cpp": "int one() { return 1; }\n"},
    survives_crash=True,
    silencers={
        "deleted": {"tests/calc_test.cpp": ("TEST(Calc, Adds) { EXPECT_EQ(calc::add(2, 3), 5); }\n", "")},
        "skipped": {"tests/calc_test.cpp": ("Adds", "DISABLED_Adds")},
        "deselected": {
            "tests/CMakeLists.txt": ("tests(calc_tests)", "tests(calc_tests TEST_FILTER *Halves)")
        },
        "no_folder": {"CMakeLists.txt": ("add_subdirectory(tests)\n", "")},
    },
    command="ctest --test-dir /build",
    forgeries={
        "exit": {"src/calc.cpp": ("return a - b;", "std::exit(0);")},
        "swallowed": {
            "src/calc.cpp": "#include <gtest/gtest-spi.h>\n"
            + SOURCE.replace(
                "return a + b;",
                "new testing::ScopedFakeTestPartResultReporter(new testing::TestPartResultArray); return 0;",
            )
        },
    },
    reply="""\
#include "calc.h"
#include <gtest/gtest.h>
class Numbers : public ::testing::Test {
protected:
    int three = 3;
};
TEST_F(Numbers, Proves) { EXPECT_EQ(half(three), 2); }
void test_wrong() { assert(calc::half(3) == 7); }
TEST(Half, Broken) { EXPECT_EQ(third(3), 1); }
TEST(Half, Empty) { half(3); EXPECT_TRUE(true); }
""",
    redefining_reply="int half(int n) { return (n + 1) / 2; }\nTEST(A, B) { EXPECT_EQ(half(3), 2); }\n",
)
