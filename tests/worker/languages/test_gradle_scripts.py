"""How Gradle's files are read and mixed."""

import pytest

from patchwall_core.tree import Tree
from patchwall_worker.languages.jvm.gradle import Gradle
from tests.worker.languages.rig import edited, project_of

SCRIPT, CATALOG = "build.gradle.kts", "gradle/libs.versions.toml"
FILES = {
    SCRIPT: """\
plugins { `java-library` }
version = "1.0"
val slow = listOf("**/Slow*")
val guavaVersion = "33.0"
dependencies {
    implementation("com.google.guava:guava:$guavaVersion") // a stray { in a comment
    testImplementation("junit:junit:4.12")
}
java { sourceCompatibility = JavaVersion.VERSION_21 }
tasks {
    jar { archiveBaseName = "a } b" }
    test {
        exclude(slow)
    }
}
""",
    "gradle.properties": "colour=red\n",
    "gradle.lockfile": "junit:junit:4.12=testCompileClasspath\n",
    CATALOG: '[libraries]\none = { module = "a:one", version = "1" } # the first\n',
}
PROJECT = project_of(FILES, "jvm")
BASE = PROJECT.toolchain.base
OF_THE_SOURCE = [
    {SCRIPT: ('"33.0"', '"34.0"')},
    {SCRIPT: ("4.12", "4.13.2")},
    {SCRIPT: ("VERSION_21", "VERSION_25")},
    {SCRIPT: ("dependencies {", 'dependencies {\n    api(project(":core"))')},
    {CATALOG: ('"1"', '"2"')},
    {"gradle.lockfile": ("4.12", "4.13.2")},
]
OF_THE_TESTS = [
    {SCRIPT: ("exclude(slow)", 'exclude("**")')},
    {SCRIPT: ("**/Slow*", "**")},
    {SCRIPT: ("dependencies {", 'dependencies {\n    tasks.test { exclude("**") }')},
    {SCRIPT: ("tasks {", "tasks {\n    withType<Test>()\n        .configureEach { ignoreFailures = true }")},
    {SCRIPT: ("java {", "afterEvaluate { if (true) { tasks.forEach { it.enabled = false } } }\njava {")},
    {"gradle.properties": ("\n", "\nsystemProp.junit.jupiter.conditions.deactivate=*\n")},
]
RENAMED = {SCRIPT: ("a } b", "c"), "gradle.properties": ("red", "blue")}


def words(tree):
    return {path: tree.text(path).split() for path in tree}


@pytest.mark.parametrize("edit", OF_THE_TESTS)
def test_what_steers_tests_follows_them_and_the_rest_of_its_file_does_not(edit):
    patched = edited(BASE, edit, RENAMED)
    assert words(PROJECT.mix(patched, BASE)) == words(edited(BASE, RENAMED))
    assert words(PROJECT.mix(BASE, patched)) == words(edited(BASE, edit))


@pytest.mark.parametrize("edit", OF_THE_SOURCE)
def test_a_dependency_follows_the_source_and_changes_the_environment(edit):
    patched = edited(BASE, edit)
    assert (PROJECT.mix(patched, BASE).id, PROJECT.mix(BASE, patched).id) == (patched.id, BASE.id)
    assert PROJECT.dependencies(patched) != PROJECT.dependencies(BASE)


def test_the_projects_version_and_a_filter_leave_the_environment_alone():
    patched = edited(BASE, {SCRIPT: ('"1.0"', '"1.1"')}, OF_THE_TESTS[0], RENAMED)
    assert PROJECT.dependencies(patched) == PROJECT.dependencies(BASE)


def test_a_new_test_library_comes_with_its_tests_and_its_entry_in_the_catalog():
    library = {SCRIPT: ("dependencies {", "dependencies {\n    testImplementation(libs.two)")}
    patched = edited(BASE, library, {CATALOG: ("]\n", ']\ntwo = "a:two:1"\n')})
    assert words(PROJECT.mix(BASE, patched)) == words(patched)


def test_a_subproject_is_no_project_of_its_own():
    modules = {"a/core/build.gradle", "a/buildSrc/settings.gradle"}
    others = {"a/settings.gradle.kts", "a/build.gradle.kts", "a/demo/settings.gradle", "b/build.gradle"}
    tree = Tree.of(dict.fromkeys(modules | others, ""))
    assert {path for path in tree if Gradle.is_module(tree, path)} == modules


def test_set_up_is_given_the_jdk_and_the_wrappers_release():
    wrapper = {"gradle/wrapper/gradle-wrapper.properties": "distributionUrl=https\\://a/gradle-8.5-all.zip"}
    assert PROJECT.toolchain.setup(edited(BASE, wrapper))[0].endswith("gradle 21 99 8.5")
    toolchain = {SCRIPT: ("java {", "java { toolchain { languageVersion = JavaLanguageVersion.of(25) }\n")}
    assert " 25 25 " in PROJECT.toolchain.setup(edited(BASE, toolchain))[0]


@pytest.mark.parametrize(
    "text", ["a {" * 2000 + "}" * 2000, '}) "${ /*', "'''"], ids=["deep", "stray", "open"]
)
def test_a_broken_script_does_not_take_the_test_block_with_it(text):
    assert "exclude(slow)" in PROJECT.mix(edited(BASE, {SCRIPT: text}), BASE).text(SCRIPT)
