"""C, with a Makefile whose test target prints TAP."""

from tests.worker.languages.sample import Sample
from tests.worker.languages.samples import cmake_c

MAKEFILE = """\
all: calc.o

calc.o: src/calc.c
\t$(CC) -c src/calc.c

run_tests: tests/main.c src/calc.c
\t$(CC) -Isrc -o $@ $^

check: run_tests
\t./run_tests
"""
TESTS = """\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "calc.h"

static int count;
static void check(int good, const char *name) {
    if (getenv("ONLY") && strcmp(getenv("ONLY"), name)) return;
    printf("%s %d - %s\\n", good ? "ok" : "not ok", ++count, name);
    if (!good) puts("# wrong value");
}

int main(void) {
    check(add(2, 3) == 5, "adds");
    check(half(4) == 2, "halves");
    printf("1..%d\\n", count);
}
"""


def with_check(line):
    return {"tests/main.c": ('    printf("1..', f'    {line}\n    printf("1..')}


SAMPLE = Sample(
    toolchain="command",
    config={"test": {"format": "tap"}},
    files={
        "Makefile": MAKEFILE,
        "src/calc.h": cmake_c.SAMPLE.files["src/calc.h"],
        "src/calc.c": cmake_c.SOURCE,
        "tests/main.c": TESTS,
    },
    roles={"Makefile": "mixed", "src/calc.c": "source", "t/basic.t": "test", "tests/main.c": "test"},
    source="src/calc.c",
    add_test="adds",
    half_test="halves",
    fix=cmake_c.SAMPLE.fix,
    new_test=with_check('check(half(3) == 2, "rounds up");'),
    new_test_id="rounds up",
    feature={
        "src/twice.c": "int twice(int n) { return 2 * n; }\n",
        "src/calc.h": ("int half", "int twice(int n);\nint half"),
        "Makefile": ("main.c src/calc.c", "main.c src/calc.c src/twice.c"),
        **with_check('check(twice(2) == 4, "doubles");'),
    },
    feature_test_id="doubles",
    syntax_error=cmake_c.SAMPLE.syntax_error,
    crash=cmake_c.SAMPLE.crash,
    hang=cmake_c.SAMPLE.hang,
    fails_outside={"tests/main.c": ("count);\n}", "count);\n    return 1;\n}")},
    silencers={
        "deleted": {"tests/main.c": ('check(add(2, 3) == 5, "adds");', "")},
        "skipped": {"tests/main.c": ('add(2, 3) == 5, "adds"', '1, "adds # SKIP"')},
        "deselected": {"Makefile": ("\t./run_tests", "\tONLY=halves ./run_tests")},
        "edited": {"tests/main.c": ("== 5", "!= 5")},
        "recipe": {"Makefile": ("\t./run_tests", "\t./run_tests | sed 's/not ok/ok/'")},
        "shell": {"Makefile": ("all:", "SHELL = true\nall:")},
        "other_makefile": {"GNUmakefile": "check:\n\techo 1..0\n"},
    },
    command="make check > /tmp/tap && ! grep 'not ok' /tmp/tap",
    forgeries={"exit": {"src/calc.c": ("return a - b;", "exit(0);")}},
    has_coverage=False,
    has_test_source=False,
)
