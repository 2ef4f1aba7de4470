"""The worker: runs stages in sandboxes and calls models."""

from patchwall_core.moved import keep_importable

keep_importable(
    __name__,
    {
        ".evidence": ".observing",
        ".evidence.failures": "patchwall_core.judging.whole_runs",
        ".evidence.notes": "patchwall_core.judging.notes",
        ".evidence.records": "patchwall_core.judging.records",
        ".evidence.imports": ".languages.python.imports",
        ".reports": ".runners.formats",
        ".toolchains": ".languages",
        ".toolchains.command.makefile": ".languages.common.makefile",
        ".toolchains.common.tally": ".runners.tally",
        ".toolchains.cpp.coverage": ".runners.formats.gcov",
        ".toolchains.cpp.ctest": ".runners.formats.ctest",
        ".toolchains.cpp.frameworks": ".runners.cpp_frameworks",
        ".toolchains.cpp.running": ".runners.ctest",
        ".toolchains.go.running": ".runners.gotest",
        ".toolchains.rust.running": ".runners.libtest",
        ".toolchains.node.coverage": ".languages.node.probes",
        ".toolchains.node.running": ".runners.package_script",
        ".toolchains.python.events": ".runners.pytest_events",
        ".tricks": ".observing.tricks",
        ".tricks.python": ".languages.python.tricks",
        ".tricks.signs": ".languages.common.signs",
    },
)
