"""A Maven project with JUnit 5."""

from tests.worker.languages import jvm
from tests.worker.languages.sample import Sample


def dependency(coordinates, scope="test"):
    parts = zip(("groupId", "artifactId", "version", "scope"), [*coordinates.split(":"), scope], strict=True)
    return f"<dependency>{''.join(f'<{tag}>{text}</{tag}>' for tag, text in parts)}</dependency>"


def plugin(name, version, inside=""):
    return (
        f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version>{inside}</plugin>"
    )


JUPITER = dependency("org.junit.jupiter:junit-jupiter:5.11.4")
POM = f"""\
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>invalid.example</groupId>
  <artifactId>calc</artifactId>
  <version>1.0</version>
  <properties>
    <maven.compiler.release>11</maven.compiler.release>
  </properties>
  <dependencies>{JUPITER}</dependencies>
  <build>
    <plugins>
      {plugin("compiler", "3.13.0")}
      {plugin("surefire", "3.5.2", "<configuration><argLine>-Xmx256m</argLine></configuration>")}
    </plugins>
  </build>
</project>
"""
FAILING_STEP = """<executions><execution><id>late</id><phase>test</phase><goals><goal>compile</goal></goals>
<configuration><compilerId>absent</compilerId></configuration></execution></executions>"""


def in_pom(old, new):
    return {"pom.xml": (old, new)}


SAMPLE = Sample(
    **jvm.COMMON,
    files={"pom.xml": POM, **jvm.FILES},
    roles={
        "pom.xml": "mixed",
        ".mvn/maven.config": "test",
        "src/test/resources/pom.xml": "test",
        "src/main/resources/junit-platform.properties": "test",
        "testing/src/main/java/test/SpeedTest.java": "source",
    },
    silencers={
        **jvm.SILENCERS,
        "deselected": in_pom(
            "<argLine>", "<excludes><exclude>**/CalcTest.java</exclude></excludes><argLine>"
        ),
        "property": in_pom("<properties>", "<properties><skipTests>true</skipTests>"),
        "option": {".mvn/maven.config": "-DskipTests\n"},
        "engine": in_pom(JUPITER, ""),
    },
    command="mvn -B -q test",
    fails_outside=in_pom("3.13.0</version>", f"3.13.0</version>{FAILING_STEP}"),
)
