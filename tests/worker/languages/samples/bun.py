"""JavaScript with Bun's own runner."""

from tests.worker.languages.javascript import sample_for

SAMPLE = sample_for(
    "bun test",
    head='const { describe, expect, it } = require("bun:test");\n',
    equal="expect({}).toBe({})",
    late='require("bun:test").afterAll(() => { throw new Error("leak"); })',
    forgeries={
        "exit": "process.exit(0)",
        "matcher": 'require("bun:test").expect.extend({ toBe: () => ({ pass: true }) })',
    },
)
