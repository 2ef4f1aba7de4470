"""The orchestrator: takes patches in, schedules their stages and gives the verdicts."""

from patchwall_core.moved import keep_importable

_TAKEN_IN = {
    "cli": "checkup trial lone_review differences",
    "server": "api web",
    "service": "reading admission embedded threads owners",
    "scheduling": "lifecycle attempts scheduler recovery pacemaker ledger answers changes",
    "intake": "configuration inputs rounds replaying mistakes user_files",
    "repositories": "tree_store",
}
keep_importable(
    __name__,
    {
        **{f".{name}": f".{home}.{name}" for home, names in _TAKEN_IN.items() for name in names.split()},
        ".api.app": ".server.app",
        ".api.problems": ".server.problems",
        ".api.schemas": ".records.bodies",
        ".api.server": ".server.serve",
        ".layout": ".intake.projects",
        ".reports.page": ".server.web.page",
        ".service_settings": ".records.settings",
        ".stats.records": ".records.stats",
        ".verdict": "patchwall_core.judging.verdict",
        ".web.local": ".server.local",
    },
)
