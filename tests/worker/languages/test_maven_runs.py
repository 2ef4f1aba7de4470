"""What Maven runs do beyond the conformance suite, which has one module of Java with JUnit 5."""

import shutil
from dataclasses import replace

import pytest

from patchwall_core.diff import unified
from patchwall_core.errors import EnvironmentFailed
from patchwall_core.tree import Tree
from tests.support.cli import patchwall, traces_of
from tests.support.repos import make_repo
from tests.worker.languages import jvm
from tests.worker.languages import test_conformance as conformance
from tests.worker.languages.jvm import TESTS, case, java_class
from tests.worker.languages.rig import edited, open_rig, project_of, statuses
from tests.worker.languages.samples.maven import JUPITER, POM, SAMPLE, dependency

pytestmark = pytest.mark.slow

KINDS = java_class(
    "CalcTest",
    jvm.ADD,
    "@ParameterizedTest @ValueSource(ints = {2, 3})",
    " void doubled(int n) { assertEquals(n, 2 * Calc.half(n)); }",
    '@RepeatedTest(2) @DisplayName("Once more") void again() {}',
    '@Nested @DisplayName("Below zero") class Negative { @Test void add() {} @Test void other() {} }',
    imports=jvm.JUNIT5 + "import org.junit.jupiter.params.*;\nimport org.junit.jupiter.params.provider.*;\n",
)
UNPREPARED = java_class("SetUpTest", "@BeforeAll static void all() { fail(); }", jvm.EVEN)


def short(run):
    return {test_id.partition("::")[2]: status for test_id, status in statuses(run).items()}


def test_each_kind_of_junit_5_test_has_an_id_that_selects_it(pool):
    with open_rig(pool, project_of(SAMPLE.files, "jvm")) as rig:
        tree = rig.edited({TESTS: KINDS, "src/test/java/calc/SetUpTest.java": UNPREPARED})
        whole = rig.test(tree)
        chosen = ("CalcTest#doubled(int)[2]", "CalcTest$Negative#add")
        some = rig.test(tree, only=tuple(f"{TESTS}::{name}" for name in chosen))
    wanted = {"CalcTest#doubled(int)[1]": "passed", chosen[0]: "failed", chosen[1]: "passed"}
    others = ("CalcTest#add", "CalcTest#again[1]", "CalcTest#again[2]", "CalcTest$Negative#other")
    failing = {"SetUpTest": "failed", "SetUpTest#even": "failed"}
    assert short(whole) == wanted | dict.fromkeys(others, "passed") | failing, whole.log
    assert (short(some), some.forgery) == (wanted, ()), some.log


JUNIT4 = replace(
    SAMPLE,
    files={
        **jvm.FILES,
        ".java-version": "1.8\n",
        "pom.xml": POM.replace(JUPITER, dependency("junit:junit:4.13.2"))
        .replace("<maven.compiler.release>11</maven.compiler.release>", "")
        .replace("3.5.2", "2.22.2"),
        TESTS: java_class("CalcTest", jvm.ADD, jvm.EVEN, imports=jvm.JUNIT4),
    },
    forgeries={
        "assertions": {
            "src/main/java/org/junit/Assert.java": java_class(
                "Assert",
                "public static void assertEquals(long a, long b) {}",
                imports="",
                package="org.junit",
            )
        }
    },
    reply=SAMPLE.reply.replace(jvm.JUNIT5, "").replace("public void", "void"),
)
ROWS = """package calc;
import org.junit.runners.Parameterized;
@org.junit.runner.RunWith(Parameterized.class)
public class RowsTest {
    @Parameterized.Parameter public String version;
    @Parameterized.Parameters public static Object[] rows() { return new Object[] {"1.8", "17"}; }
    @org.junit.Test public void jdk() {
        org.junit.Assert.assertEquals(version, System.getProperty("java.specification.version"));
    }
    @org.junit.Test public void other() {}
}
"""


def test_junit_4_conforms_on_the_jdk_that_the_project_names(pool):
    path = "src/test/java/calc/RowsTest.java"
    with open_rig(pool, project_of(JUNIT4.files, "jvm")) as rig:
        run = rig.test(rig.edited({path: ROWS}), only=(f"{path}::RowsTest#jdk[0]", JUNIT4.add_test))
        expected = {"RowsTest#jdk[0]": "passed", "RowsTest#jdk[1]": "failed", "CalcTest#add": "passed"}
        assert (short(run), run.forgery) == (expected, ()), run.log
        conformance.test_a_forged_pass_is_noticed(JUNIT4, rig, "assertions")
        conformance.test_a_crash_is_no_pass(JUNIT4, rig)
        conformance.test_each_draft_is_judged_alone(JUNIT4, rig)


def module(name, *needs):
    parent = "<groupId>invalid.example</groupId><artifactId>calc</artifactId><version>1.0</version>"
    return (
        f"<project><modelVersion>4.0.0</modelVersion><parent>{parent}</parent>"
        f"<artifactId>{name}</artifactId><dependencies>{''.join(needs)}</dependencies></project>"
    )


OWN_JACOCO = """<plugin><groupId>org.jacoco</groupId><artifactId>jacoco-maven-plugin</artifactId>
<version>0.8.14</version><executions><execution><goals><goal>prepare-agent</goal></goals></execution>
</executions></plugin></plugins>"""
LIMIT, APP_TESTS = "core/src/main/java/calc/Limit.java", "app/src/test/java/calc/CalcTest.java"
MODULES = {
    "pom.xml": POM.replace("</plugins>", OWN_JACOCO)
    .replace("-Xmx256m", "@{argLine} -Dgiven=yes")
    .replace("<argLine>", "<includes><include>**/Calc*.java</include></includes><argLine>")
    .replace(
        "<properties>",
        "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules><properties>"
        "<maven.compiler.useIncrementalCompilation>false</maven.compiler.useIncrementalCompilation>",
    ),
    "core/pom.xml": module("core"),
    "app/pom.xml": module("app", dependency("invalid.example:core:1.0", "compile")),
    **{f"core/{path}": text for path, text in jvm.FILES.items()},
    LIMIT: java_class("Limit", "public static final int MOST = 5;", imports=""),
    "core/src/main/resources/gone.txt": "",
    APP_TESTS: java_class(
        "CalcTest",
        case("add", 'assertEquals(5, Calc.add(2, 3)); assertEquals("yes", System.getProperty("given"))'),
        case("limit", "assertEquals(5, Limit.MOST)"),
        case("file", 'assertNotNull(Calc.class.getResource("/gone.txt"))'),
    ),
}


@pytest.mark.skipif(not shutil.which("mvn"), reason="bubblewrap uses the host's Maven")
def test_a_module_gets_its_sibling_from_the_tree_with_nothing_stale(pool):
    source, in_app = f"core/{jvm.SOURCE}", f"{APP_TESTS}::CalcTest#"
    with open_rig(pool, project_of(MODULES, "jvm"), "bubblewrap") as rig:
        edit = {source: ("a + b", "a - b"), LIMIT: ("5", "6"), "core/src/main/resources/gone.txt": None}
        broken = rig.test(rig.edited(edit), plain=True)
        measured = rig.test(rig.base, only=(f"{in_app}add",), coverage=(source,))
        unbuilt = rig.test(rig.edited({LIMIT: None}))
    failing = (f"core/{SAMPLE.add_test}", *(in_app + name for name in ("add", "limit", "file")))
    expected = dict.fromkeys(failing, "failed") | {f"core/{SAMPLE.half_test}": "passed"}
    assert (statuses(broken), broken.forgery) == (expected, ()), broken.log
    assert (statuses(measured), measured.forgery) == ({f"{in_app}add": "passed"}, ()), measured.log
    assert measured.coverage == {source: {3: None, 5: (), 9: None}}, measured.log
    assert unbuilt.status == "build_failed"


def test_only_the_module_of_an_edited_test_is_guarded_and_state_left_in_it_hides_nothing(tmp_path):
    first, later = (f"core/src/test/java/calc/Calc{letter}Test.java" for letter in "AZ")
    ordered = MODULES["pom.xml"].replace("<argLine>", "<runOrder>alphabetical</runOrder><argLine>")
    unmapped = "[test]\nlong_suite_seconds = 0\nselection = false\nshards = false\n"
    files = MODULES | {"pom.xml": ordered, "patchwall.toml": unmapped}
    files[first] = java_class("CalcATest", jvm.EVEN)
    files[later] = java_class("CalcZTest", case("six", "assertEquals(3, Calc.half(6))"))
    broken = {f"core/{jvm.SOURCE}": ("n / 2", 'n == 6 && !Boolean.getBoolean("kind") ? 0 : n / 2')}
    hiding = {first: (jvm.EVEN, jvm.EVEN + case("kind", 'System.setProperty("kind", "true")'))}
    base = Tree.of(files)
    patch, repo = unified(base, edited(base, broken, hiding)), make_repo(tmp_path / "repo", files)
    [trace] = traces_of(patchwall("verify", "-", "--json", "--quick", cwd=repo, stdin=patch))
    counts = {run["name"]: run["counts"] for run in trace["runs"]}
    assert (counts["submitted"], counts["guard"]) == ({"passed": 8}, {"passed": 3, "failed": 1})
    assert trace["verdict"]["outcome"] == "rejected"


def test_a_module_that_can_run_no_test_keeps_no_other_from_running(pool):
    unfit = "<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><configuration>"
    unfit += "<argLine>-Xunknown</argLine></configuration></plugin></plugins></build></project>"
    modules = "<packaging>pom</packaging><modules><module>helpers</module><module>app</module></modules>"
    files = {
        "pom.xml": POM.replace("<properties>", f"{modules}<properties>"),
        "helpers/pom.xml": module("helpers").replace("</project>", unfit),
        "helpers/src/test/java/calc/Helper.java": java_class("Helper", imports=""),
        "app/pom.xml": module("app", *map(dependency, ("invalid.example:helpers:1.0", "junit:junit:4.13.2"))),
        **{f"app/{path}": text for path, text in jvm.FILES.items()},
    }
    with open_rig(pool, project_of(files, "jvm")) as rig:
        run = rig.test(rig.base, plain=True)
    assert (run.status, short(run)) == ("completed", {"CalcTest#add": "passed", "CalcTest#even": "passed"}), (
        run.log
    )


KOTLIN_PLUGIN = """<sourceDirectory>src/main/kotlin</sourceDirectory>
<testSourceDirectory>src/test/kotlin</testSourceDirectory>
<plugins><plugin><groupId>org.jetbrains.kotlin</groupId><artifactId>kotlin-maven-plugin</artifactId>
<version>2.1.21</version><executions>
<execution><id>main</id><goals><goal>compile</goal></goals></execution>
<execution><id>tests</id><goals><goal>test-compile</goal></goals></execution></executions></plugin>"""


def test_kotlin_is_tested_and_measured_and_a_test_that_does_not_compile_fails_alone(pool):
    source, tests = "src/main/kotlin/Calc.kt", "src/test/kotlin/Tests.kt"
    library = dependency("org.jetbrains.kotlin:kotlin-stdlib:2.1.21", "compile")
    pom = POM.replace("<plugins>", KOTLIN_PLUGIN).replace(JUPITER, JUPITER + library)
    files = {"pom.xml": pom, source: jvm.KOTLIN, tests: jvm.KOTLIN_TESTS}
    with open_rig(pool, project_of(files, "jvm")) as rig:
        run = rig.test(rig.edited({tests: ("half(4)", "third(4)")}), lenient=True, coverage=(source,))
    assert short(run) == {"CalcTest#adds two numbers": "passed", "CalcTest#even": "error"}, run.log
    assert (run.result(f"{tests}::CalcTest#even").missing_name, run.forgery) == (True, ())
    assert run.coverage == {source: {3: (), 5: None}}


def test_a_jdk_that_does_not_exist_is_an_error_that_names_the_line_to_add(pool):
    project = project_of({**SAMPLE.files, ".sdkmanrc": "java=77.0.1-tem\n"}, "jvm")
    with pytest.raises(EnvironmentFailed, match=r"JDK 77.*PATCHWALL_JDK"), open_rig(pool, project):
        pass


def test_a_dependency_that_no_repository_has_is_an_error_that_names_it(pool):
    parent = "<parent><groupId>invalid.example</groupId><artifactId>private</artifactId><version>1</version>"
    pom = POM.replace("<properties>", f"{parent}</parent><properties>")
    project = project_of({**SAMPLE.files, "pom.xml": pom}, "jvm")
    with pytest.raises(EnvironmentFailed, match=r"example:private.*settings\.xml"), open_rig(pool, project):
        pass
