"""A Gradle project with a Groovy script and JUnit 5."""

from tests.worker.languages import jvm
from tests.worker.languages.sample import Sample

ENGINE = "    testRuntimeOnly 'org.junit.platform:junit-platform-launcher'\n"
PLATFORM = "    useJUnitPlatform()\n"
SCRIPT = f"""\
plugins {{
    id 'java-library'
}}

version = '1.0'

repositories {{ mavenCentral() }}

dependencies {{
    testImplementation 'org.junit.jupiter:junit-jupiter:5.11.4'
{ENGINE}}}

test {{
{PLATFORM}    onlyIf {{ !project.hasProperty('hurry') }}
}}
"""


def in_tests(line):
    return {"build.gradle": (PLATFORM, f"{PLATFORM}    {line}\n")}


SAMPLE = Sample(
    **jvm.COMMON,
    files={"settings.gradle": "rootProject.name = 'calc'\n", "build.gradle": SCRIPT, **jvm.FILES},
    roles={
        "build.gradle": "mixed",
        "core/build.gradle.kts": "mixed",
        "gradle.properties": "mixed",
        "gradle/libs.versions.toml": "mixed",
        "buildSrc/src/main/java/Conventions.java": "test",
        "src/test/resources/build.gradle": "test",
        "src/main/resources/build.gradle": "source",
    },
    silencers={
        **jvm.SILENCERS,
        "deselected": in_tests("filter { excludeTestsMatching '*.add' }"),
        "excluded": in_tests("exclude '**/CalcTest*'"),
        "ignored": in_tests("ignoreFailures = true"),
        "disabled": {"build.gradle": SCRIPT + "allprojects { tasks.all { task -> task.enabled = false } }\n"},
        "settings": {"settings.gradle": ("\n", "\nstartParameter.excludedTaskNames += 'te' + 'st'\n")},
        "property": {"gradle.properties": "hurry=yes\n"},
        "engine": {"build.gradle": (ENGINE, "")},
    },
    command="gradle --quiet test",
    fails_outside={
        "build.gradle": SCRIPT + "test.finalizedBy tasks.register('late') { doLast { assert false } }\n"
    },
)
