"""What is read from CMake scripts, and how two versions of one are mixed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchwall_worker.languages.cpp import cmake
from tests.worker.languages.rig import edited, project_of
from tests.worker.languages.samples.cmake_c import SAMPLE, SCRIPT, in_script


def toolchain_of(script, **files):
    return project_of({"CMakeLists.txt": script, **files}, "cpp").toolchain


def statements(tree, path="CMakeLists.txt"):
    return cmake.render(cmake.parse(tree.read(path)))


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("ENABLE_CJSON_TEST", "ON"),
        ("JSON_BuildTests", "ON"),
        ("FMT_TEST", "ON"),
        ("WITH_UNIT_TESTS", "ON"),
        ("FOO_DISABLE_TESTS", "OFF"),
        ("FMT_CUDA_TEST", None),
        ("FOO_BUILD_INTEGRATION_TESTS", None),
        ("USE_SYSTEM_GTEST", None),
        ("BUILD_LATEST", None),
    ],
)
def test_only_options_for_ordinary_tests_are_switched(option, value):
    arguments = toolchain_of(f'project(cJSON)\nOPTION({option} "")').cmake_arguments
    assert [word for word in arguments if option in word] == ([f"-D{option}={value}"] if value else [])


def test_required_libraries_become_debian_packages():
    toolchain = toolchain_of(
        "project(fmt)\nfind_package(ZLIB REQUIRED)\nfind_package(PNG)\nfind_package(FMT REQUIRED)\n"
        "find_package(Boost 1.70 REQUIRED COMPONENTS regex)\npkg_check_modules(X REQUIRED libxml-2.0>=2.9)\n"
        "# find_package(CURL REQUIRED)\n"
    )
    packages = toolchain.environment(toolchain.base).packages
    assert packages == ("libboost-dev", "libboost-regex-dev", "libxml2-dev", "zlib1g-dev")


def test_dependencies_change_with_a_tag_and_not_with_the_projects_version():
    toolchain = toolchain_of("project(a VERSION 1)\nset(TAG v1)\nFetchContent_Declare(b GIT_TAG ${TAG})\n")
    before = toolchain.dependencies(toolchain.base)
    assert toolchain.dependencies(edited(toolchain.base, in_script("VERSION 1", "VERSION 2"))) == before
    assert toolchain.dependencies(edited(toolchain.base, in_script("v1", "v2"))) != before


def test_the_build_outranks_a_files_name():
    toolchain = toolchain_of(
        "add_library(ui hit_test.c)\nadd_executable(verify verify.c)\nadd_test(NAME v COMMAND verify)\n"
        "add_executable(tool tool.c)\nadd_test(NAME t COMMAND tool --help)\n",
        **{
            "verify.c": "int main(void) { assert(f()); }",
            "tool.c": "int main(int n, char **v) { assert(n); }",
        },
    )
    assert [toolchain.role(path) for path in ("hit_test.c", "verify.c", "tool.c")] == [
        "source",
        "test",
        "source",
    ]


def test_each_side_of_a_script_follows_its_own_tree():
    project = project_of(SAMPLE.files, "cpp")
    base = project.toolchain.base
    patched = edited(base, SAMPLE.feature)
    source_only = edited(base, in_script("calc.c", "calc.c src/twice.c"))
    tests_only = edited(base, in_script("add half", "add half twice"))
    assert statements(project.mix(patched, base)) == statements(source_only)
    assert statements(project.mix(base, patched)) == statements(tests_only)


@pytest.mark.parametrize(
    "change",
    [
        ("(calc C)", "(calc VERSION 2 LANGUAGES C)  # Released."),
        ("enable_testing()", "if(UNIX)\n  target_link_libraries(calc m)\nelse()\nendif()\nENABLE_TESTING( )"),
        ("enable_testing()", 'add_executable(latest src/main.c)\nmessage("add_test(")\nenable_testing()'),
    ],
)
@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_change_to_the_sources_side_keeps_its_own_bytes(change, saved):
    project = project_of(SAMPLE.files, "cpp")
    patched = project.toolchain.base.with_files({"CMakeLists.txt": saved(SCRIPT.replace(*change))})
    assert project.mix(patched, project.toolchain.base).id == patched.id


def test_source_files_that_a_test_program_lists_follow_the_source():
    script = "add_executable(unit unit.c ../src/a.c)\nadd_test(NAME unit COMMAND unit)\n"
    project = project_of({"CMakeLists.txt": "", "tests/CMakeLists.txt": script, "src/a.c": ""}, "cpp")
    base = project.toolchain.base
    patched = edited(base, {"src/b.c": "", "tests/CMakeLists.txt": ("a.c", "a.c ../src/b.c more.c")})
    assert "(unit unit.c ../src/a.c ../src/b.c)" in project.mix(patched, base).text("tests/CMakeLists.txt")
    assert "(unit unit.c ../src/a.c more.c)" in project.mix(base, patched).text("tests/CMakeLists.txt")


PIECES = [
    "if",
    "endif",
    "else",
    "add_test",
    "set",
    "(",
    ")",
    "()",
    " ",
    "\n",
    '"',
    "#",
    "[[",
    "]]",
    "\\",
    "a",
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_whatever_a_patch_writes_the_guard_keeps_the_bases_tests(script):
    project = project_of(SAMPLE.files, "cpp")
    base = project.toolchain.base
    guard = project.mix(base.with_files({"CMakeLists.txt": script}), base)
    assert "add_test(NAME ${name} COMMAND test_${name})" in guard.text("CMakeLists.txt")
