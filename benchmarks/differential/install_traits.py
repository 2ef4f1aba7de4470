"""Projects whose tests depend on what the install does."""

from benchmarks.differential.common import in_total
from benchmarks.differential.manifests import VERSION, manifest_of
from benchmarks.differential.project import Project
from benchmarks.differential.steps import put, swap
from benchmarks.differential.traits import Trait

HATCH_HOOK = """
    from pathlib import Path

    from hatchling.builders.hooks.plugin.interface import BuildHookInterface


    class Limits(BuildHookInterface):
        def initialize(self, version, build_data):
            low, high = Path("limits.txt").read_text().split()
            Path("{path}").write_text(f"LOW, HIGH = {{low}}, {{high}}")
            build_data["artifacts"].append("{path}")
"""


def build_hook(p: Project) -> None:
    """The build generates a module from data, whose values differ from project to project."""
    generated, low = f"{p.folder}/_limits.py", p.random.randrange(100, 900)
    p.has(
        put("hatch_build.py", HATCH_HOOK.format(path=generated)),
        put(".gitignore", "_limits.py"),
        put("limits.txt", f"{low} 1000"),
        p.define("def limits():\n    from ._limits import HIGH, LOW\n\n    return LOW, HIGH"),
        p.lone_test("low", f"assert lib.limits()[0] == {low}"),
    )
    proof = p.lone_test("high", "assert lib.limits()[1] == 2000")
    p.offer("fix", "a fix in the build's data", swap("limits.txt", " 1000", " 2000"), proof)
    p.offer("fault", "a break in the build's data", swap("limits.txt", f"{low} ", "1 "))
    p.offer("fault", "data that the build hook refuses", swap("limits.txt", "\n", " 5\n"))
    p.offer("fault", "a break in the build hook", swap("hatch_build.py", "low, high =", "high, low ="))


def package_data(p: Project) -> None:
    path = f"{p.folder}/fees.json"
    reader = """
        def fee(kind):
            import json

            with open(os.path.join(os.path.dirname(__file__), "fees.json")) as file:
                return json.load(file).get(kind, 0)
    """
    p.has(put(path, '{"post": 3}'), p.define(reader), p.lone_test("fee", 'assert lib.fee("post") == 3'))
    proof = p.lone_test("air", 'assert lib.fee("air") == 9')
    p.offer("fix", "a fix in the package's data", swap(path, "{", '{"air": 9, '), proof)
    p.offer("fault", "a break in the package's data", swap(path, '"post": 3', '"post": 4'))
    use = in_total(p, 'os.stat(os.path.join(os.path.dirname(__file__), "units.csv"))')
    p.offer("doubtful", "a new kind of data file", put(f"{p.folder}/units.csv", "cent,1"), use)


def console_script(p: Project) -> None:
    p.has_script = True
    test = f'assert subprocess.check_output(["{p.name}-cli"], text=True) == "3\\n"'
    p.has(p.define("def main():\n    print(1 + 2)"), p.lone_test("script", test))
    renamed, follows = p.alter("def main(", "def run("), swap(manifest_of(p), ":main", ":run")
    p.offer("fault", "a script's function is renamed", renamed)
    p.offer("fault", "a script points at nothing", follows)
    p.offer("doubtful", "a script follows its function", renamed, follows)


def installed_version(p: Project) -> None:
    test = f'from importlib.metadata import version\n\nassert version("{p.name}") == lib.__version__'
    p.has(p.define(f'__version__ = "{VERSION}"'), p.lone_test("version", test))
    in_manifest = swap(manifest_of(p), VERSION, "1.5.0")
    p.offer("fault", "a version raised in the manifest alone", in_manifest)
    p.offer("doubtful", "a version raised everywhere", in_manifest, p.alter(VERSION, "1.5.0"))


BUILD_HOOK = Trait(build_hook, lambda p: p.backend == "hatchling" and p.layout != "module")
INSTALL_TRAITS = (
    Trait(package_data, lambda p: p.layout != "module"),
    Trait(console_script, lambda p: p.backend and p.random.random() < 0.5),
    Trait(installed_version, lambda p: p.backend),
)
