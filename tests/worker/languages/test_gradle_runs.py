"""What Gradle runs do beyond the conformance suite, which has one Groovy script, Gradle 8 and JUnit 5."""

import pytest

from patchwall_core.errors import EnvironmentFailed
from tests.worker.languages import jvm
from tests.worker.languages.jvm import TESTS, case, java_class
from tests.worker.languages.rig import open_rig, project_of, statuses
from tests.worker.languages.samples.gradle import SAMPLE, in_tests

pytestmark = pytest.mark.slow

WRAPPER = "gradle/wrapper/gradle-wrapper.properties"
KINDS = java_class(
    "CalcTest",
    jvm.ADD,
    "@ParameterizedTest @ValueSource(ints = {2, 3})",
    " void doubled(int n) { assertEquals(n, 2 * Calc.half(n)); }",
    '@Nested @DisplayName("Below zero") class Negative {',
    '@Test @DisplayName("A sum") void add() {} @Test void other() {} }',
    imports=jvm.JUNIT5 + "import org.junit.jupiter.params.*;\nimport org.junit.jupiter.params.provider.*;\n",
)
UNPREPARED = java_class("SetUpTest", "@BeforeAll static void all() { fail(); }", jvm.EVEN)


def wrapper(version):
    return {WRAPPER: f"distributionUrl=https\\://example.invalid/gradle-{version}-bin.zip\n"}


def test_ids_select_their_tests_within_the_builds_own_filter(pool):
    other = "src/test/java/calc/SetUpTest.java"
    expected = {
        f"{TESTS}::CalcTest#doubled(int)[1]": "passed",
        f"{TESTS}::CalcTest#doubled(int)[2]": "failed",
        f"{TESTS}::CalcTest$Negative#add": "passed",
        f"{other}::SetUpTest": "failed",
        f"{other}::SetUpTest#even": "failed",
    }
    narrowed = in_tests("filter { includeTestsMatching 'calc.*'; excludeTestsMatching 'calc.CalcTest.add' }")
    with open_rig(pool, project_of(SAMPLE.files, "jvm")) as rig:
        tree = rig.edited({TESTS: KINDS, other: UNPREPARED}, narrowed)
        run = rig.test(tree, only=(*expected, SAMPLE.add_test))
    assert (statuses(run), run.forgery) == (expected, ()), run.log


LIMIT, APP_TESTS = "core/src/main/java/calc/Limit.java", "app/src/test/java/calc/AppTest.java"
SUBPROJECTS = {
    **wrapper("9.1.0"),
    "settings.gradle.kts": 'include("core", "app")\n',
    "gradle.properties": "org.gradle.caching=true\norg.gradle.configuration-cache=true\n",
    "gradle/libs.versions.toml": '[libraries]\njunit = "junit:junit:4.13.2"\n',
    "build.gradle.kts": """\
val junit = libs.junit
subprojects {
    apply(plugin = "java-library")
    apply(plugin = "jacoco")
    repositories { mavenCentral() }
    dependencies { "testImplementation"(junit) }
    configure<JavaPluginExtension> { toolchain.languageVersion = JavaLanguageVersion.of(11) }
}
project(":app") { dependencies { "implementation"(project(":core")) } }
""",
    f"core/{jvm.SOURCE}": jvm.CALC,
    f"core/{TESTS}": java_class("CalcTest", jvm.ADD, imports=jvm.JUNIT4),
    LIMIT: java_class("Limit", "public static final int MOST = 5;", imports=""),
    APP_TESTS: java_class(
        "AppTest",
        jvm.ADD,
        case("limit", "assertEquals(5, Limit.MOST)"),
        case("jdk", 'assertEquals("11", System.getProperty("java.specification.version"))'),
        imports=jvm.JUNIT4,
    ),
}


def test_kotlin_scripts_with_subprojects_junit_4_and_a_toolchain_too_old_for_gradle(pool):
    source, in_app = f"core/{jvm.SOURCE}", f"{APP_TESTS}::AppTest#"
    with open_rig(pool, project_of(SUBPROJECTS, "jvm")) as rig:
        broken = rig.test(rig.edited({source: ("a + b", "a - b"), LIMIT: ("5", "6")}), plain=True)
        measured = rig.test(rig.base, only=(f"{in_app}add",), coverage=(source,))
        crashed = rig.test(rig.edited({source: SAMPLE.crash[jvm.SOURCE]}))
    failing = dict.fromkeys((f"core/{SAMPLE.add_test}", f"{in_app}add", f"{in_app}limit"), "failed")
    assert (statuses(broken), broken.forgery) == (failing | {f"{in_app}jdk": "passed"}, ()), broken.log
    assert (statuses(measured), measured.forgery) == ({f"{in_app}add": "passed"}, ()), measured.log
    assert measured.coverage == {source: {3: None, 5: (), 9: None}}, measured.log
    assert crashed.status == "crashed", crashed.log


def test_a_series_of_gradle_that_cannot_be_had_is_an_error_with_the_line_to_add(pool):
    project = project_of(SAMPLE.files | wrapper("2.14"), "jvm")
    with (
        pytest.raises(EnvironmentFailed, match=r"(?s)Gradle 2\.14.*PATCHWALL_GRADLE"),
        open_rig(pool, project),
    ):
        pass
