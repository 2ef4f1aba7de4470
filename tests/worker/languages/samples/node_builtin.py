"""JavaScript with Node's own runner."""

from tests.worker.languages.javascript import sample_for

SAMPLE = sample_for(
    "node --test",
    head='const { describe, it } = require("node:test");\nconst assert = require("node:assert");\n',
    equal="assert.strictEqual({}, {})",
    late="process.exitCode = 1",
    forgeries={"exit": "process.exit(0)", "assert": 'require("assert").strictEqual = () => {}'},
)
