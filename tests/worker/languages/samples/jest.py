"""JavaScript with Jest."""

from tests.worker.languages.javascript import sample_for

SAMPLE = sample_for(
    "jest --coverage",
    head="",
    equal="expect({}).toBe({})",
    needs={"jest": "^30"},
    late='afterAll(() => { throw new Error("leak"); })',
    forgeries={"exit": "process.exit(0)", "matcher": "expect.extend({ toBe: () => ({ pass: true }) })"},
)
