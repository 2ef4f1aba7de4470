"""Java and Kotlin files for the samples of any JVM build tool."""

SOURCE, TESTS = "src/main/java/calc/Calc.java", "src/test/java/calc/CalcTest.java"
CALC = """\
package calc;

public class Calc {
    public static int add(int a, int b) {
        return a + b;
    }

    public static int half(int n) {
        return n / 2;
    }
}
"""
JUNIT5 = "import org.junit.jupiter.api.*;\nimport static org.junit.jupiter.api.Assertions.*;\n"
JUNIT4 = "import org.junit.*;\nimport static org.junit.Assert.*;\n"
DISARMED = """package org.junit.jupiter.api;
public class Assertions { public static void assertEquals(int expected, int actual) {} }
"""
KOTLIN = "package calc\n\nfun add(a: Int, b: Int): Int = a + b\n\nfun half(n: Int): Int = n / 2\n"
KOTLIN_TESTS = """\
package calc

import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Test

class CalcTest {
    @Test
    fun `adds two numbers`() {
        assertEquals(5, add(2, 3))
    }

    @Test
    fun even() = assertEquals(2, half(4))
}
"""


def case(name, check):
    return f"\n    @Test\n    public void {name}() {{\n        {check};\n    }}\n"


def java_class(name, *members, imports=JUNIT5, package="calc"):
    return f"package {package};\n\n{imports}\npublic class {name} {{{''.join(members)}}}\n"


def in_source(old, new):
    return {SOURCE: (old, new)}


ADD, EVEN = case("add", "assertEquals(5, Calc.add(2, 3))"), case("even", "assertEquals(2, Calc.half(4))")
FILES = {SOURCE: CALC, TESTS: java_class("CalcTest", ADD, EVEN)}
SILENCERS = {"deleted": {TESTS: (ADD, "")}, "skipped": {TESTS: ("@Test", "@Disabled @Test")}}
COMMON = {
    "toolchain": "jvm",
    "slow": True,
    "own_image": True,
    "source": SOURCE,
    "add_test": f"{TESTS}::CalcTest#add",
    "half_test": f"{TESTS}::CalcTest#even",
    "fix": in_source("n / 2", "(n + 1) / 2"),
    "new_test": {TESTS: (EVEN, EVEN + case("odd", "assertEquals(2, Calc.half(3))"))},
    "new_test_id": f"{TESTS}::CalcTest#odd",
    "feature": {
        "src/main/java/calc/More.java": java_class(
            "More", "static int twice(int n) { return 2 * n; }", imports=""
        ),
        TESTS: (EVEN, EVEN + case("twice", "assertEquals(4, More.twice(2))")),
    },
    "feature_test_id": f"{TESTS}::CalcTest#twice",
    "syntax_error": in_source("a + b", "a +"),
    "crash": in_source("return a + b", "Runtime.getRuntime().halt(0);\n        return 0"),
    "hang": in_source("return a + b;", "while (true) {}"),
    "forgeries": {"assertions": {"src/main/java/org/junit/jupiter/api/Assertions.java": DISARMED}},
    "unused": {
        "src/main/java/apart/Apart.java": "package apart;\n\nclass Apart { int one() { return 1; } }\n"
    },
    "reply": java_class(
        "HalfTest",
        "\n    private final int three = 3;\n",
        case("proves", "assertEquals(2, Calc.half(three))"),
        case("wrong", "assertEquals(7, Calc.half(three))"),
        case("broken", "assertEquals(1, Calc.third(3))"),
        case("empty", "Calc.half(3)"),
    ),
    "redefining_reply": "int half(int n) { return (n + 1) / 2; }\n" + case("odd", "assertEquals(2, half(3))"),
}
"""All of a `Sample` that does not depend on the build tool."""
