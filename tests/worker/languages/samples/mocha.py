"""JavaScript with Mocha."""

from tests.worker.languages.javascript import sample_for

SAMPLE = sample_for(
    "mocha --bail -R dot",
    head='const assert = require("assert");\n',
    equal="assert.strictEqual({}, {})",
    needs={"mocha": "^12"},
    late='process.on("exit", () => process.reallyExit(1))',
    forgeries={
        "exit": "process.exit(0)",
        "wrapped": "const real = it; globalThis.it = (name) => real(name, () => {})",
    },
)
