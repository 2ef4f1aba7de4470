"""C++, with Catch2 cases in one program."""

from dataclasses import replace

from tests.worker.languages.samples import googletest

SCRIPT = """\
find_package(Catch2 REQUIRED)
add_executable(calc_tests main.cpp calc_test.cpp)
target_link_libraries(calc_tests calc Catch2::Catch2)
add_test(NAME everything COMMAND calc_tests)
"""
TESTS = """\
#include <catch2/catch.hpp>
#include "calc/calc.hpp"

TEST_CASE("adds [one,two] by name", "[sums]") { REQUIRE(calc::add(2, 3) == 5); }
SCENARIO("halves") {
    GIVEN("four") { CHECK(calc::half(4) == 2); }
}
"""

SAMPLE = replace(
    googletest.SAMPLE,
    files={
        **googletest.SAMPLE.files,
        "tests/CMakeLists.txt": SCRIPT,
        "tests/main.cpp": "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n",
        "tests/calc_test.cpp": TESTS,
    },
    roles={"include/catch.hpp": "test", "src/try_catch.cpp": "source", "tests/main.cpp": "test"},
    add_test="adds [one,two] by name",
    half_test="Scenario: halves",
    new_test={"tests/calc_test.cpp": TESTS + 'TEST_CASE("rounds up") { CHECK(calc::half(3) == 2); }\n'},
    new_test_id="rounds up",
    feature={
        **googletest.SAMPLE.feature,
        "tests/calc_test.cpp": TESTS
        + '#include "calc/twice.hpp"\nTEST_CASE("twice") { CHECK(twice(2) == 4); }\n',
    },
    feature_test_id="twice",
    silencers={
        "deleted": {"tests/calc_test.cpp": (TESTS.splitlines()[3], "")},
        "skipped": {"tests/calc_test.cpp": ("[sums]", "[.sums]")},
        "deselected": {"tests/CMakeLists.txt": ("COMMAND calc_tests", "COMMAND calc_tests ~[sums]")},
    },
    fails_outside={
        "tests/main.cpp": "#define CATCH_CONFIG_RUNNER\n#include <catch2/catch.hpp>\n"
        "int main(int n, char** words) {\n"
        "    Catch::Session session;\n"
        "    int failed = session.run(n, words);\n"
        "    return failed | !session.config().listTestNamesOnly();\n"
        "}\n"
    },
    command="ctest --test-dir /build",
    forgeries={
        "exit_handler": {"src/calc.cpp": ("return a", "std::atexit([] { std::_Exit(0); }); return a")}
    },
    reply="""\
#define CATCH_CONFIG_MAIN
#include "catch.hpp"
TEST_CASE("proves it") { SECTION("odd") { REQUIRE(calc::half(3) == 2); } }
TEST(Half, Wrong) { EXPECT_EQ(half(3), 7); }
TEST_CASE("broken") { REQUIRE(third(3) == 1); }
TEST_CASE("empty") { REQUIRE(true); }
""",
)
