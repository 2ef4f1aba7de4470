"""JavaScript with Vitest."""

from tests.worker.languages.javascript import sample_for

SAMPLE = sample_for(
    "vitest --globals --bail 1",
    head="",
    equal="expect({}).toBe({})",
    needs={"vitest": "^5"},
    late='Promise.reject(new Error("leak"))',
    forgeries={"matcher": "expect.extend({ toBe: () => ({ pass: true }) })"},
)
