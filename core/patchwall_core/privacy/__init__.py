"""What no prompt may hold: private files, secrets, and comments that address the reviewer."""

from collections.abc import Sequence
from dataclasses import dataclass

from patchwall_core.globs import matches
from patchwall_core.privacy.addresses import blank_addresses
from patchwall_core.privacy.secrets import redact_secrets

_PRIVATE = tuple(
    """
    *.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json *.lock.hcl npm-shrinkwrap.json pylock*.toml
    go.sum go.work.sum package.resolved
    .env .env.* .env-* *.env .envrc .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials
    .dockercfg .docker/ .aws/ .ssh/ .gnupg/ .kube/ kubeconfig id_rsa* id_dsa* id_ecdsa* id_ed25519*
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.tfvars *.tfvars.json *.tfstate*
    credentials.json credentials.y*ml credentials.ini credentials.toml client_secret*.json
    service[-_]account*.json secret.y*ml secrets.y*ml secrets.json secrets.toml secrets.ini *.secret *.secrets
    fixture/ fixtures/ __fixtures__/ *[-_]fixtures/ testdata/ test[-_]data/ **/test/data/ **/tests/data/
    __snapshots__/ cassettes/ *.snap *.golden *.fixture *.fixture.* *.har
    """.split()  # noqa: SIM905
)
_SOURCE = tuple(".py .js .jsx .mjs .cjs .ts .tsx .go .rs .java .c .h .cc .cpp .hpp".split())  # noqa: SIM905


@dataclass(frozen=True)
class Scrubbed:
    text: str
    secret_lines: tuple[int, ...]
    addressed_lines: tuple[int, ...]
    """Lines that spoke to the reviewer."""


def is_private(path: str, extra: Sequence[str] = ()) -> bool:
    """Lock files, environment files, keys and fixtures. `extra` is the `review.private` setting."""
    return matches(path.lower(), _PRIVATE) or matches(path, extra)


def scrubbed(path: str, text: str) -> Scrubbed:
    """Every line keeps its number. Give whole files: a key or comment is known by where it starts."""
    if path and is_private(path):
        return Scrubbed("\n" * text.count("\n"), (), ())
    without_secrets = redact_secrets(text, source=path.lower().endswith(_SOURCE))
    blanked = blank_addresses(path, without_secrets)
    return Scrubbed(blanked, _differing(text, without_secrets), _differing(without_secrets, blanked))


def scrub(path: str, text: str) -> str:
    """The text as a model may see it. For a claim, a log or a diff, `path` is empty."""
    return scrubbed(path, text).text


def _differing(old: str, new: str) -> tuple[int, ...]:
    if old == new:
        return ()
    pairs = zip(old.split("\n"), new.split("\n"), strict=True)
    return tuple(number for number, (before, after) in enumerate(pairs, 1) if before != after)
