"""The test runners of JavaScript, as data for the watcher that meets them inside a test script."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from patchwall_worker.sandbox.protocol import TOOLS

SEPARATOR = " > "
WATCHER = f"{TOOLS}/node"
_LINTERS = (
    r"/node_modules/(eslint|prettier|xo|(semi|ts-)?standard|@biomejs/biome|oxlint|oxfmt|dprint|stylelint|jshint"
    r"|svelte-check|publint|@arethetypeswrong/cli|knip|markdownlint-cli2?|cspell|size-limit)/"
    r"|/(vue-)?tsc(\.js)? (.* )?--noEmit"
)
_IMPORT = 'import * as {} from "{}";'
_COVERAGE = r"--(no-)?(coverage|collectCoverage)(\.enabled)?"


def gates(*, plain: bool, whole: bool) -> list[dict[str, str | bool]]:
    """Other programs of a script: a pattern for the command line, whether it runs, and whether it counts."""
    return [
        {"command": _LINTERS, "runs": plain, "counts": plain},
        {"command": r"/node_modules/(tsd|tstyche)/", "runs": whole, "counts": whole},
        {"command": r"/node_modules/typescript/bin/", "runs": True, "counts": whole, "compiles": True},
        {"command": r"/node_modules/(c8|nyc)/bin/", "runs": True, "counts": plain},
    ]


@dataclass(frozen=True, kw_only=True)
class JavaScriptRunner:
    program: str
    """A pattern for the real path of its entry point."""
    direct: tuple[str, ...]
    """How it is started where no script does that."""
    canary: str
    """A test that must fail. `{0}` is its name, and starts the names of `imports`."""
    imports: dict[str, str] = field(default_factory=dict)
    script_import: str = 'const {} = require("{}");'
    add: tuple[str, ...]
    drop: str = ""
    """The options that ours replace."""
    drop_with_value: str = ""
    add_unless_plain: tuple[str, ...] = ()
    drop_unless_plain: str = ""
    add_if_narrowed: tuple[str, ...] = ()
    no_coverage: str = ""
    name_filter: str = ""
    """The option that selects tests by a pattern, which would widen or replace one of the script's."""
    own_filter: str = ""
    matches_each_title: bool = False
    isolates_files: bool = True

    def for_watcher(
        self, canary: str, names: Sequence[str], *, plain: bool, narrowed: bool, is_part: bool = False
    ) -> dict[str, Any]:
        def whole(*patterns: str) -> str:
            return f"^({'|'.join(filter(None, patterns))})$" if any(patterns) else ""

        def line(form: str) -> str:
            imports = [form.format(canary + name, module) for name, module in self.imports.items()]
            return f"\n// @ts-ignore\n;{' '.join([*imports, self.canary.format(canary)])}\n"

        added = [*self.add, *(() if plain else self.add_unless_plain), *self.add_if_narrowed * narrowed]
        is_unmeasured = bool(self.no_coverage) and (is_part or not plain)
        added += [self.no_coverage] * is_unmeasured
        return {
            "program": self.program,
            "canary": {"module": line(_IMPORT), "script": line(self.script_import)},
            "add": list(dict.fromkeys(added)),
            "drop": whole(self.drop, "" if plain else self.drop_unless_plain, _COVERAGE * is_unmeasured),
            "dropWithValue": whole(self.drop_with_value),
            "filter": self._filter(names, canary) if names and self.name_filter else [],
            "ownFilter": whole(self.own_filter),
        }

    def _filter(self, names: Sequence[str], canary: str) -> list[str]:
        """Runners join a test's titles with spaces, and some put the file's name first."""
        if self.matches_each_title:
            names = sorted({title for name in names for title in name.split(SEPARATOR)})
        literals = [
            re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name.strip()) for name in [*names, canary] if name
        ]
        choices = "|".join(re.sub(r"[\s>\0]+", r"[\\s>\\0]+", each) for each in literals)
        return [rf"{self.name_filter}=(^|\s)({choices})\s*$"]


RUNNERS = {
    "vitest": JavaScriptRunner(
        program=r"/node_modules/vitest/vitest\.mjs$",
        direct=("vitest", "run"),
        canary='{0}.it("{0}", () => {{ {0}.expect(1).toBe(2); }});',
        imports={"": "vitest"},
        script_import=_IMPORT,
        add=("--bail=0", "--watch=false"),
        drop=r"--bail|-w|--(no-)?watch|--ui",
        no_coverage="--coverage.enabled=false",
        add_unless_plain=("--passWithNoTests",),
        drop_unless_plain="--passWithNoTests",
        name_filter="--testNamePattern",
        own_filter=r"-t|--test-?[nN]ame-?[pP]attern",
    ),
    "jest": JavaScriptRunner(
        program=r"/node_modules/(jest(-cli)?/bin/jest|react-scripts/scripts/test)\.js$",
        direct=("jest",),
        # The file may have bound the name `it` to something else.
        canary='(globalThis.it || (typeof it === "function" ? it : () => {{}}))'
        '("{0}", () => {{ expect(1).toBe(2); }});',
        add=("--no-watchman", "--bail=0", f"--reporters={WATCHER}/jest_reporter.cjs"),
        drop=r"-b|--bail|--(no-)?watch(All|man)?",
        no_coverage="--coverage=false",
        add_unless_plain=("--passWithNoTests", "--forceExit"),
        drop_unless_plain="--passWithNoTests|--forceExit",
        add_if_narrowed=(f"--filter={WATCHER}/jest_filter.cjs", "--passWithNoTests"),
        name_filter="--testNamePattern",
        own_filter=r"-t|--test-?[nN]ame-?[pP]attern",
    ),
    "mocha": JavaScriptRunner(
        program=r"/node_modules/mocha/bin/_?mocha(\.js)?$",
        direct=("mocha",),
        canary='(globalThis.describe || suite)("{0}", () => {{ (globalThis.it || test)("fails", () => {{ '
        "{0}Assert.strictEqual(1, 2); }}); }});",
        imports={"Assert": "assert"},
        add=(*(f"--{option}={WATCHER}/mocha_reporter.cjs" for option in ("require", "reporter")), "--jobs=1"),
        drop=r"-[bwp]|--(bail|watch|parallel)",
        drop_with_value=r"-[Rj]|--(reporter|jobs)",
        isolates_files=False,
    ),
    "bun": JavaScriptRunner(
        program=r"/bun(\.exe)?$",
        direct=("bun", "test"),
        canary='{0}.it("{0}", () => {{ {0}.expect(1).toBe(2); }});',
        imports={"": "bun:test"},
        add=("--reporter=junit",),
        drop=r"--(bail|watch|dots)",
        drop_with_value=r"--reporter(-outfile)?",
        name_filter="--test-name-pattern",
        own_filter=r"-t|--(test-name-pattern|grep|only)",
        isolates_files=False,
    ),
    "node": JavaScriptRunner(
        program="",
        direct=("node", "--test"),
        canary='{0}.it("{0}", {{ todo: true }}, () => {{ {0}Assert.strictEqual(1, 2); }});',
        imports={"": "node:test", "Assert": "assert"},
        add=(f"--test-reporter={WATCHER}/node_reporter.mjs",),
        drop_with_value=r"--test-reporter(-destination)?",
        name_filter="--test-name-pattern",
        own_filter=r"--test-(only|(name|skip)-pattern)",
        matches_each_title=True,
    ),
}
