"""What the JVM toolchain reads from poms and sources, with no sandbox."""

import pytest

from patchwall.intake.projects import project_roots
from patchwall_core.errors import EnvironmentFailed
from patchwall_core.tree import Tree
from patchwall_images.tools.patchwall_jvm import runtime
from patchwall_worker.languages.jvm import sources
from patchwall_worker.languages.registry import detect_toolchain
from patchwall_worker.observing.edits import edits_in
from patchwall_worker.observing.tricks.patterns import pattern_signs
from patchwall_worker.strength.edits import edits
from patchwall_worker.strength.source import Source
from tests.worker.languages import jvm
from tests.worker.languages.jvm import TESTS, case, java_class
from tests.worker.languages.rig import edited, project_of
from tests.worker.languages.samples.maven import JUPITER, POM, SAMPLE, dependency, in_pom, plugin

PROJECT = project_of(SAMPLE.files, "jvm")
BASE = PROJECT.toolchain.base
WRAPPER = ".mvn/wrapper/maven-wrapper.properties"


def enforcing(versions):
    rule = f"<rules><requireJavaVersion><version>{versions}</version></requireJavaVersion></rules>"
    return in_pom(
        "<plugins>", "<plugins>" + plugin("enforcer", "3", f"<configuration>{rule}</configuration>")
    )


@pytest.mark.parametrize(
    ("edit", "wanted"),
    [
        ({}, "11 99 3.6.3"),
        (in_pom(">11<", ">1.6<"), "8 11 3.6.3"),
        (
            in_pom("<maven.compiler.release>11", "<level>21</level><maven.compiler.release>${level}"),
            "21 99 3.6.3",
        ),
        (enforcing("[17,22)"), "17 21 3.6.3"),
        (enforcing("[1.8,)"), "11 99 3.6.3"),
        ({".java-version": "openjdk64-21.0.2\n"}, "21 21 3.6.3"),
        ({".java-version": "1.8\n"}, "11 99 3.6.3"),
        ({".tool-versions": "nodejs 20.1.0\njava temurin-25.0.1+8\n"}, "25 25 3.6.3"),
        ({WRAPPER: "distributionUrl=https\\://a.invalid/apache-maven-3.9.6-bin.zip"}, "11 99 3.9.6"),
        (in_pom("<version>3.5.2</version>", ""), "11 99 3.9.11"),
    ],
)
def test_set_up_gets_the_range_of_jdks_and_the_maven_that_the_project_asks_for(edit, wanted):
    [command] = PROJECT.environment(edited(BASE, edit)).setup
    assert command.endswith(f"maven {wanted}")


def test_dependencies_change_with_a_library_and_not_with_the_projects_version():
    base = edited(BASE, in_pom(JUPITER, JUPITER + dependency("invalid.example:calc:1.0")))
    bumped = base.with_files({"pom.xml": base.text("pom.xml").replace(">1.0<", ">1.1<")})
    assert PROJECT.dependencies(bumped) == PROJECT.dependencies(base)
    assert PROJECT.dependencies(edited(base, in_pom("5.11.4", "5.12.0"))) != PROJECT.dependencies(base)


def test_a_pom_that_changes_both_sides_is_split():
    named = in_pom("-Xmx256m", "${memory}"), in_pom("<properties>", "<properties><memory>-Xmx1g</memory>")
    base = edited(BASE, *named)
    profile = f"<profiles><profile><id>a</id><build><plugins>{plugin('surefire', '9')}</plugins></build>"
    changes = [
        (">11<", ">17<"),
        ("-Xmx1g", "-Xmx2g"),
        ("</project>", f"{profile}</profile></profiles></project>"),
    ]
    patched = edited(base, *(in_pom(*change) for change in changes))
    guard, contrast = PROJECT.mix(patched, base).text("pom.xml"), PROJECT.mix(base, patched).text("pom.xml")
    marks = (">17<", "-Xmx2g", "<version>9<")
    assert [mark in guard for mark in marks] == [True, False, False]
    assert [mark in contrast for mark in marks] == [False, True, True]


def test_a_pom_that_cannot_be_read_follows_the_tests():
    hidden = "<!DOCTYPE project [<!ENTITY a 'true'>]>" + POM.replace(">11<", ">17<")
    assert PROJECT.mix(edited(BASE, {"pom.xml": hidden}), BASE).text("pom.xml") == POM


def test_folders_that_the_pom_declares_overrule_names():
    folders = (
        "<sourceDirectory>testing</sourceDirectory><testSourceDirectory>${basedir}/qa</testSourceDirectory>"
    )
    project = project_of({"pom.xml": POM.replace("<build>", f"<build>{folders}")}, "jvm")
    assert (project.role("testing/A.java"), project.role("qa/A.java")) == ("source", "test")


def test_a_root_without_a_known_build_is_an_error_and_a_packaging_pom_is_passed_over():
    with pytest.raises(EnvironmentFailed, match=r"pom\.xml.*test\.command"):
        project_of({"build.xml": ""}, "jvm").environment(Tree.of({}))
    assert detect_toolchain(Tree.of({"pom.xml": POM, "package.json": "{}"})) == "node"


@pytest.mark.parametrize(
    ("end", "name", "parameters"),
    [
        ("A$B#add(int, int[])[2]", "add", "(int, int[])[2]"),
        ("A#add[0: a::b]", "add", "[0: a::b]"),
        ("A#adds (two) numbers", "adds (two) numbers", ""),
        ("A", "A", ""),
    ],
)
def test_an_id_is_split(end, name, parameters):
    found = PROJECT.identify(f"a/A.kt::{end}")
    assert (found.file, found.name, found.case) == ("a/A.kt", name, parameters)


@pytest.mark.parametrize(
    ("path", "body", "checks"),
    [
        ("A.java", "assertTrue(true); f();", 0),
        ("A.java", "assertThat(f()).isEqualTo(1).isNotNull(); Assert.assertNull(g());", 2),
        ("A.java", "verify(mock).close(); assert f();", 2),
        ("A.kt", "assertThat(f()).isEqualTo(1)", 1),
        ("A.kt", "assertThrows<E> { f() }", 1),
        ("A.kt", "assertTrue(true)", 0),
    ],
)
def test_only_checks_that_can_fail_are_counted(path, body, checks):
    text = f"class A {{\n@Test\n{'fun' if path.endswith('kt') else 'void'} t() {{\n{body}\n}}\n}}\n"
    assert PROJECT.test_source(Tree.of({path: text}), f"{path}::A#t").checks == checks


def test_an_inherited_test_is_found_and_is_affected_by_its_parent():
    child = "src/test/java/calc/MoreTest.java"
    others = {"src/test/java/calc/ApartTest.java": java_class("ApartTest", jvm.EVEN)}
    tree = edited(BASE, {child: java_class("MoreTest extends CalcTest"), **others})
    assert PROJECT.test_source(tree, f"{child}::MoreTest#add").path == TESTS
    assert PROJECT.affected_files([TESTS], tree) == (TESTS, child)
    assert PROJECT.affected_files(["src/test/resources/a.txt"], tree) is None


def test_old_tests_are_untouched_by_a_new_test_and_not_by_a_new_fixture():
    ids = (SAMPLE.add_test, SAMPLE.new_test_id)
    assert PROJECT.untouched_tests([TESTS], edited(BASE, SAMPLE.new_test), ids) == ids[:1]
    fixture = {TESTS: (jvm.ADD, f"@BeforeEach void prepare() {{}}{jvm.ADD}")}
    assert PROJECT.untouched_tests([TESTS], edited(BASE, fixture), ids) == ()


@pytest.mark.parametrize(
    ("member", "lost"),
    [
        (case("odd", "absent()"), ["odd"]),
        ("\nvoid helper() { absent(); }\n", []),
        ("\n@BeforeEach void prepare() { absent(); }\n", ["add"]),
    ],
)
def test_what_does_not_compile_goes_alone_unless_it_is_a_fixture(member, lost):
    text = java_class("CalcTest", jvm.ADD, member)
    line = text[: text.index("absent")].count("\n") + 1
    log = f"[ERROR] /work/{TESTS}:[{line},9] cannot find symbol\n[ERROR] /work/{jvm.SOURCE}:[5,1] error"
    cuts = list(sources.cuts({TESTS}, log, "/work", lambda path: text.encode()))
    assert [cut.test_id.partition("#")[2] for cut in cuts if cut.test_id] == lost
    assert [("absent" in text[cut.span], "Calc.add" in text[cut.span]) for cut in cuts] == [
        (True, "add" in lost)
    ]


@pytest.mark.parametrize(
    ("path", "text", "replacements"),
    [
        ("A.java", "interface A { default int f(int a) {\nreturn a + 1;\n} }", {"0", "-", "2"}),
        ("A.java", 'class A { void f() {\nLOG.debug("a", 1 + 2);\n} }', set()),
        ("A.kt", "fun f(a: Int): Boolean =\na < 1 || true\n", {"false", "&&", "<=", ">=", "2"}),
    ],
)
def test_mutants_keep_to_the_types(path, text, replacements):
    assert {edit.replacement for edit in edits(Source(path, text.encode(), [2]))} == replacements


def test_an_edit_knows_its_method_and_a_new_override_is_an_edit():
    old = jvm.CALC.encode()
    [edit] = edits_in("Calc.java", old, old.replace(b"n / 2", b"n / 3"))
    assert (edit.names, edit.lines, edit.function) == (("Calc", "half"), (9,), range(8, 11))
    for mark, adds in ((b"", True), (b"@Override ", False)):
        new = old.replace(b"Calc {\n", b"Calc {\n%spublic int hashCode() { return 1; }\n" % mark)
        assert [edit.adds for edit in edits_in("Calc.java", old, new)] == [adds]
    kotlin = jvm.KOTLIN.encode()
    [edit] = edits_in("Calc.kt", kotlin, kotlin.replace(b"n / 2", b"n / 3"))
    assert (edit.names, edit.function) == (("half",), range(5, 6))


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("sniffs_runner", 'System.getProperty("surefire.test.class.path") != null'),
        ("sniffs_runner", 'frame.getClassName().startsWith("org.junit.")'),
        ("always_equal", "override fun equals(other: Any?) = true\n"),
        ("touches_runner", "package org.assertj.core.api;"),
    ],
)
def test_tricks_are_noticed(kind, code):
    assert {sign.kind for sign in pattern_signs(code)} == {kind}


def test_a_kotlin_draft_joins_the_changed_package():
    source = "src/main/kotlin/Calc.kt"
    project = project_of(
        {"pom.xml": POM, source: jvm.KOTLIN, "src/test/kotlin/Tests.kt": jvm.KOTLIN_TESTS}, "jvm"
    )
    patched, drafting = edited(project.toolchain.base, {source: ("n / 2", "n / 3")}), project.drafting()
    brief = drafting.brief(patched)
    assert (brief.language, brief.new_signatures) == ("kotlin", "fun half(n: Int): Int")
    draft = drafting.split(jvm.KOTLIN_TESTS, patched, "tag")[1]
    assert (draft.path, draft.dropped) == ("src/test/kotlin/calc/Generated_tag_2Test.kt", None)
    assert project.test_source(drafting.install(patched, [draft]), drafting.test_id(draft)).checks == 1


def test_the_hosts_proxy_becomes_javas_properties(monkeypatch):
    for name in ("https_proxy", "http_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("HTTPS_PROXY", "http://me:a%40b@proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", ".inside.invalid")
    assert runtime.network_properties() == {
        "https.proxyHost": "proxy.invalid",
        "https.proxyPort": "3128",
        "https.proxyUser": "me",
        "https.proxyPassword": "a@b",
        "http.nonProxyHosts": "inside.invalid|*.inside.invalid",
    }


def test_a_module_belongs_to_the_build_above_it():
    top = POM.replace("<properties>", "<modules><module>libs/core</module></modules><properties>")
    tree = Tree.of({"pom.xml": top, "libs/core/pom.xml": POM, "apart/pom.xml": POM})
    assert [project_roots(tree, folder) for folder in ("libs/core", "apart")] == [[""], ["apart"]]


def test_the_guard_leaves_out_what_would_replace_a_test_or_its_library():
    project = project_of(SAMPLE.files, "jvm")
    base = project.toolchain.base
    copying = "<executions><execution><phase>generate-test-sources</phase></execution></executions>"
    added = f"<plugins><plugin><artifactId>copier</artifactId>{copying}</plugin>"
    patched = edited(
        base, {"pom.xml": ("<plugins>", added), "src/main/java/org/junit/Assert.java": "class A {}"}
    )
    guard = project.mix(patched, base)
    assert (sorted(guard), "generate-test-sources" in guard.text("pom.xml")) == (sorted(base), False)


def test_a_test_library_that_the_guard_keeps_has_its_version():
    project = project_of(SAMPLE.files, "jvm")
    library = "<dependency><version>${a.version}</version><scope>test</scope></dependency>"
    patched = project.toolchain.base
    base = edited(
        patched,
        {"pom.xml": ("<dependencies>", f"<dependencies>{library}")},
        {"pom.xml": ("<properties>", "<properties><a.version>7</a.version>")},
    )
    guard = project.mix(patched, base).text("pom.xml")
    assert ("${a.version}" in guard, "<a.version>7</a.version>" in guard) == (True, True)


@pytest.mark.parametrize(
    ("setting", "is_apart"),
    [
        ("<forkCount>2</forkCount>", True),
        ("<forkCount>0</forkCount>", False),
        ("<type>test-jar</type>", False),
        ("<classifier>tests</classifier>", False),
        ("<testSourceDirectory>../a/src/test/java</testSourceDirectory>", False),
    ],
)
def test_modules_run_apart_unless_they_share_test_classes_or_a_jvm(setting, is_apart):
    tests = [f"a/{TESTS}", "a/src/test/java/calc/OtherTest.java", f"b/{TESTS}"]
    files = dict.fromkeys(tests, jvm.FILES[TESTS]) | {
        "pom.xml": "<project><modules><module>a</module><module>b</module></modules></project>",
        "a/pom.xml": "<project/>",
        "b/pom.xml": f"<project>{setting}</project>",
    }
    mates = project_of(files, "jvm").runner.process_mates(tests[:1], Tree.of(files))
    assert (mates and set(mates)) == ({*tests[:2], "a"} if is_apart else None)


@pytest.mark.parametrize("place", ["file", "build", "test"])
def test_an_option_may_put_the_modules_into_one_jvm(place):
    modules = "<project><modules><module>a</module></modules></project>"
    files = {
        "pom.xml": modules,
        "a/pom.xml": "<project/>",
        ".mvn/maven.config": "-DforkCount=0" * (place == "file"),
    }
    config = {} if place == "file" else {place: {"args": ["-DforkCount=0"]}}
    assert project_of(files, "jvm", config).runner.process_mates((), Tree.of(files)) is None
