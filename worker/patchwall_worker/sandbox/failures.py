"""Turns the log of a failed set-up or image build into its cause and the setting that would mend it."""

import re

from patchwall_core.errors import UNREACHABLE, EnvironmentFailed
from patchwall_core.text import bounded, one_line, uncoloured
from patchwall_core.trace.stages import Limit

_LOG_CHARACTERS = 8000
_PAST_LIMIT = "exceeded its {} limit."
_NO_NETWORK = (
    r"name resolution|could(n't| not) (resolve (host|proxy|')|connect)|failure resolving|no such host"
    r"|network is unreachable|Failed to establish a new connection|Name or service not known|ProxyError"
    r"|index did not answer|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|ETIMEDOUT|dial tcp"
    r"|Unknown host|transfer .*(Connect(ion)? (refused|timed out))"
)
_REMEDIES = (
    (
        r"the build asks for JDK|no JDK has the version",
        'Name a JDK in patchwall.toml with the lines [environment.variables] and PATCHWALL_JDK = "21", '
        "or set `environment.image` to an image that has the JDK and Maven.",
    ),
    (
        r"the build asks for Gradle",
        "Name a release that conda-forge has in patchwall.toml, with the lines [environment.variables] "
        'and PATCHWALL_GRADLE = "8.11.1".',
    ),
    (
        r"certificate[ _]verif|unable to get (local )?issuer|self.signed certificate|x509:|PKIX path",
        "Point SSL_CERT_FILE at a bundle that holds your network's certificate authority.",
    ),
    (
        r"the service \S+ (has no server|could not be initialised)",
        "Correct its table under [services] in patchwall.toml, or set it to false there.",
    ),
    (
        _NO_NETWORK,
        UNREACHABLE + " {registry}: set HTTPS_PROXY, or PATCHWALL_SETUP_NETWORK=host on a worker.",
    ),
    (
        r"^go: (download go1\S+.*: |.*requires go >=)",
        'The Go that go.mod asks for cannot be downloaded. Add `image = "golang:VERSION"`, with that version,'
        " under `[environment]` in patchwall.toml.",
    ),
    (
        r"are in sync|ERR_PNPM_\w*LOCKFILE|lockfile (needs to be upd|would have been mod|had changes)",
        "The lock file does not match its manifest. Update it, or add `frozen = false` under [environment] "
        "in patchwall.toml.",
    ),
    (
        r"asks for Node",
        'Add a line such as `node = "24"` under [environment] in patchwall.toml, or set `environment.image`.',
    ),
    (
        r"\bE40[134]\b|ERR_PNPM_FETCH_40[134]|YN00(35|41)|http\S+: (Not found|Request failed)|GET \S+ - 40",
        "If the package is private, add `@scope:registry=URL` and that registry's token to ~/.npmrc on this "
        "machine.",
    ),
    (
        r"requires a different Python|Requires-Python.*not in|(requires|does not satisfy) Python",
        'Set `environment.python` in patchwall.toml to a version that fits, such as "3.12".',
    ),
    (
        r"Unable to locate package|has no installation candidate",
        "Correct `environment.packages` in patchwall.toml: they are names of Debian packages.",
    ),
    (
        r"\.h(pp)?: No such file|cannot find -l|sh: .*not found|Could NOT find(?! artifact)"
        r"|executable not found",
        "Add the Debian package that provides it to `environment.packages` in patchwall.toml.",
    ),
    (
        r"Error: Gradle could not download",
        "If its repository needs a login or a mirror, give `environment.setup` and `test.command` "
        "in patchwall.toml.",
    ),
    (
        r"apache-maven:.* could not be downloaded",
        "Name a release in patchwall.toml with the lines [environment.variables] "
        'and PATCHWALL_MAVEN = "3.9.11".',
    ),
    (
        r"Could not (find|transfer) artifact|Non-resolvable|was not found in",
        "If its repository is private, add a <mirror> or <server> to ~/.m2/settings.xml on this machine.",
    ),
    (
        r"No matching distribution|No solution found|^\W*(\w+( by)?: )?Because |ResolutionImpossible"
        r"|no matching package named",
        "If the package is private, set its index (PIP_INDEX_URL or the like) on this machine; "
        "otherwise give `environment.setup` in patchwall.toml.",
    ),
)
_REGISTRIES = {
    r"(?m)^npm (ERR!|error)|ERR_PNPM|yarn install": "the npm registry",
    r"Could not transfer (artifact|metadata)": "the Maven repository",
    r"(?m)^go: ": "the Go module proxy",
    r"failed to (sync|load pkg lockfile|download from)": "Cargo's registry",
}
_ERROR = re.compile(r"\berror\b|^E: |fatal|failed|cannot |Error:", re.IGNORECASE)
_LIMIT_SETTINGS: dict[Limit, str] = {
    "time": "budget.setup_seconds",
    "memory": "sandbox.memory_mb",
    "cpu": "sandbox.cpus",
    "processes": "sandbox.processes",
    "disk": "sandbox.disk_mb",
    "output": "sandbox.output_mb",
}


def may_pass(failed: EnvironmentFailed) -> bool:
    """Whether the network or this machine was the cause, so that the same set-up may work later."""
    passing = rf"{_NO_NETWORK}|did not answer|could be downloaded|Failed to fetch|No space left"
    passing += (
        r"|ECONNRESET|\bE(429|50\d)\b|Bad Gateway|Service Unavailable|Gateway Time-?out|Too Many Requests"
    )
    is_late = failed.message.endswith(_PAST_LIMIT.format("time"))
    return is_late or not failed.log or bool(re.search(passing, failed.log[-2000:], re.IGNORECASE))


def failure(what: str, log: str, advice: str, stopped_by: Limit | None = None) -> EnvironmentFailed:
    """`advice` is for a log that shows no known cause."""
    log = uncoloured(log)
    kept = bounded(log, _LOG_CHARACTERS)
    if stopped_by:
        remedy = f"Raise `{_LIMIT_SETTINGS[stopped_by]}` in patchwall.toml."
        return EnvironmentFailed(f"{what} {_PAST_LIMIT.format(stopped_by)}", remedy, kept)
    lines = [line[:1000] for line in log.splitlines()[-2000:] if line.strip()]
    decisive = [line for line in lines if _ERROR.search(line)][-2:] or lines[-2:]
    for pattern, remedy in _REMEDIES:
        if found := [line for line in lines if re.search(pattern, line, re.IGNORECASE)]:
            decisive, advice = found[-1:], remedy
            break
    registry = next((name for pattern, name in _REGISTRIES.items() if re.search(pattern, log)), "the network")
    advice = advice.replace("{registry}", registry)
    cause = " | ".join(one_line(line, 300) for line in decisive).rstrip(".")
    return EnvironmentFailed(f"{what} failed{': ' if cause else ''}{cause}.", advice, kept)
