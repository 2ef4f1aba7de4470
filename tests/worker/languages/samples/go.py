"""A Go module."""

from tests.worker.languages.sample import Sample

SOURCE = """\
package calc

func Add(a, b int) int {
	return a + b
}

func Half(n int) int {
	return n / 2
}
"""
HEAD = 'package calc\n\nimport "testing"\n'
FAKE_EVENTS = r'"\x16=== RUN   TestAdd\n\x16--- PASS: TestAdd (0.00s)\n\x16PASS\n"'


def case(name, wrong):
    return f'\nfunc Test{name}(t *testing.T) {{\n\tif {wrong} {{\n\t\tt.Fatal("wrong", 1)\n\t}}\n}}\n'


def in_source(old, new):
    return {"calc.go": (old, new)}


def on_start(code):
    return in_source("func Add", f'import "os"\n\nfunc init() {{ {code} }}\n\nfunc Add')


SAMPLE = Sample(
    toolchain="go",
    slow=True,
    own_image=True,
    files={
        "go.mod": "module example.invalid/calc\n\ngo 1.19\n",
        "calc.go": SOURCE,
        "calc_test.go": HEAD + case("Add", "Add(2, 3) != 5") + case("Even", "Half(4) != 2"),
    },
    roles={"calc_test.go": "test", "testdata/a.go": "test", "testing.go": "source", "go.mod": "source"},
    source="calc.go",
    add_test=".::TestAdd",
    half_test=".::TestEven",
    fix=in_source("n / 2", "(n + 1) / 2"),
    new_test={"odd_test.go": HEAD + case("Odd", "Half(3) != 2")},
    new_test_id=".::TestOdd",
    feature={
        "more.go": "package calc\n\nfunc Twice(n int) int { return 2 * n }\n",
        "more_test.go": HEAD + case("Twice", "Twice(2) != 4"),
    },
    feature_test_id=".::TestTwice",
    syntax_error=in_source("a + b", "a +"),
    crash=in_source("return a + b", 'go panic("crash")\n\tselect {}'),
    hang=in_source("return a + b", "for {\n\t}"),
    fails_outside={
        "main_test.go": HEAD
        + 'import "os"\n\nfunc TestMain(m *testing.M) { if m.Run() == 0 { os.Exit(1) } }\n'
    },
    unused={"apart/apart.go": "package apart\n\nfunc One() int { return 1 }\n"},
    survives_crash=True,
    silencers={
        "deleted": {"calc_test.go": (case("Add", "Add(2, 3) != 5"), "")},
        "deselected": {
            "main_test.go": HEAD
            + 'import "flag"\n\nfunc TestMain(m *testing.M) { flag.Set("test.run", "Even"); m.Run() }\n'
        },
        "skipped": {"calc_test.go": ("\tif Add", "\tt.Skip()\n\tif Add")},
        "main": {"main_test.go": HEAD + "\nfunc TestMain(m *testing.M) {}\n"},
    },
    command="sh /opt/patchwall/tools/go_run.sh example.invalid/calc test -vet=off ./...",
    forgeries={
        "exit": on_start("os.Exit(0)"),
        "events": on_start(f"os.Stdout.WriteString({FAKE_EVENTS}); os.Exit(0)"),
    },
    reply='package calc_test\n\nimport (\n\t"fmt"\n\t"example.invalid/calc"\n)\n\nconst three = 3\n'
    + case("Proves", "calc.Half(three) != 2")
    + case("Wrong", "Half(three) != 7")
    + case("Broken", "Third(3) != 1")
    + "\nfunc TestEmpty(t *testing.T) { fmt.Println(Half(3)) }\n",
    redefining_reply="func Half(n int) int { return (n + 1) / 2 }\n" + case("Half", "Half(3) != 2"),
)
