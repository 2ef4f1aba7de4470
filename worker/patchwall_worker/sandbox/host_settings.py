"""The host's certificates, proxies and package indexes, which only set-up and image builds see."""

import os
import re
import ssl
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from patchwall_images.runner.files import HOME
from patchwall_worker.sandbox.backend import MB

FOLDER = "/tmp/host"
WHEELS_MB = 256
"""A local folder of wheels is copied in up to this size."""

_PROXIES = re.compile(r"(https?|all|no|ftp)_proxy", re.IGNORECASE)
_INDEXES = re.compile(
    r"PIP_(INDEX_URL|EXTRA_INDEX_URL|NO_INDEX|FIND_LINKS|TRUSTED_HOST|PROXY|RETRIES|(DEFAULT_)?TIMEOUT)"
    r"|UV_(INDEX.*|DEFAULT_INDEX|EXTRA_INDEX_URL|FIND_LINKS|INSECURE_HOST|HTTP_TIMEOUT|PYTHON_INSTALL_MIRROR)"
    r"|POETRY_(HTTP_BASIC|REPOSITORIES)_.*|PDM_PYPI_.*|CARGO_(REGISTRIES_.*|HTTP_(PROXY|TIMEOUT)|NET_RETRY)"
    r"|GO(PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|INSECURE)|PATCHWALL_(CONDA_CHANNEL|RUNTIME_DOWNLOADS)"
    r"|(?i:npm_config_(.*registry|(https_)?proxy|noproxy|strict_ssl))|YARN_(NPM_)?REGISTRY.*"
)
_CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "npm_config_cafile"),
)
_URL = re.compile(r"\b[a-z][a-z0-9+.-]*://(?:([^\s/\"'<>]*)@)?([^\s/\"'<>,;|:]+)([^\s\"'<>,;|]*)")
_SECRET_NAME = re.compile(r"TOKEN|PASSWORD|USERNAME|SECRET", re.IGNORECASE)
_LOGIN = re.compile(r"@|\bpassword\b|://[^\s/]*/\S*(\?|[A-Za-z0-9]{16}|[0-9a-f]{8}-[0-9a-f]{4}-)")
_SECRET_LINE = re.compile(
    r"(?:token|password|passphrase|_auth)\"?\s*[=> ]\s*[\"']?([^\s\"'<]+)", re.IGNORECASE
)


@dataclass(frozen=True)
class HostSettings:
    variables: dict[str, str] = field(repr=False)
    files: dict[str, bytes] = field(repr=False)
    """By their path in the sandbox."""

    @property
    def has_logins(self) -> bool:
        """Whether those that an image build gets may hold a credential."""
        files = (data for path, data in self.files.items() if path.startswith(FOLDER) and _is_settings(path))
        text = "\n".join([*self.variables.values(), *(data.decode(errors="replace") for data in files)])
        return bool(_LOGIN.search(text)) or any(map(_SECRET_NAME.search, self.variables))

    def scrub(self, log: str) -> str:
        """Remove the addresses and credentials that these settings hold."""
        texts = [*self.variables.values()]
        texts += [data.decode(errors="replace") for path, data in self.files.items() if _is_settings(path)]
        secrets = {value for name, value in self.variables.items() if _SECRET_NAME.search(name)}
        secrets |= {value for name, value in self.variables.items() if _PROXIES.fullmatch(name)}
        hosts = set()
        for text in texts:
            secrets.update(_SECRET_LINE.findall(text))
            for login, host, _ in _URL.findall(text):
                secrets.update(form for part in login.split(":") for form in (part, unquote(part)))
                hosts.add(host)
        log = _URL.sub(lambda url: "[host setting]" if url[1] or url[2] in hosts else url[0], log)
        for secret in sorted(secrets | hosts, key=len, reverse=True):
            if len(secret) >= 4:
                log = log.replace(secret, "[host setting]")
        return log


def _is_settings(path: str) -> bool:
    return not path.startswith((f"{FOLDER}/ca.pem", f"{FOLDER}/wheels"))


def read_files(paths: Iterable[str | Path | None]) -> list[bytes]:
    found = []
    for path in dict.fromkeys(filter(None, paths)):
        with suppress(OSError):
            found.append(Path(path).read_bytes())
    return found


def certificates() -> bytes:
    chosen = [os.environ.get(name) for name in _CERTIFICATE_VARIABLES]
    system = [ssl.get_default_verify_paths().cafile, "/etc/ssl/certs/ca-certificates.crt"]
    bundles = b"\n".join(read_files([*chosen, *system, "/etc/pki/tls/certs/ca-bundle.crt"]))
    blocks = re.findall(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", bundles)
    return b"".join(block + b"\n" for block in dict.fromkeys(blocks))


def proxies() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _PROXIES.fullmatch(name) and value}


def _pip_variables(config: Path) -> dict[str, str]:
    """pip's files, as variables: only where packages come from carries over, not how to install them."""
    import configparser

    parser = configparser.RawConfigParser(strict=False)
    files: list[str | Path] = [
        "/etc/xdg/pip/pip.conf",
        "/etc/pip.conf",
        Path.home() / ".pip/pip.conf",
        config / "pip/pip.conf",
    ]
    for data in read_files([*files, os.environ.get("PIP_CONFIG_FILE")]):
        with suppress(configparser.Error):
            parser.read_file(data.decode("utf-8-sig", "replace").splitlines())
    sections = [parser[name] for name in ("global", "install") if parser.has_section(name)]
    return {f"PIP_{k.upper().replace('-', '_')}": " ".join(v.split()) for s in sections for k, v in s.items()}


def _go_variables(config: Path) -> dict[str, str]:
    lines = b"\n".join(read_files([config / "go/env"])).decode(errors="replace").splitlines()
    return {name: value for name, _, value in (line.partition("=") for line in lines)}


def _copy_wheels(variables: dict[str, str], files: dict[str, bytes]) -> None:
    links = variables.get("PIP_FIND_LINKS", "").split()
    for index, link in enumerate(links):
        if (folder := Path(link.removeprefix("file://"))).is_dir():
            wheels = [path for path in folder.iterdir() if path.suffix in (".whl", ".gz", ".zip")]
            fits = sum(path.stat().st_size for path in wheels) <= WHEELS_MB * MB
            links[index] = f"{FOLDER}/wheels{index}" if wheels and fits else ""
            files.update({f"{links[index]}/{path.name}": path.read_bytes() for path in wheels if fits})
        elif "://" not in link:
            links[index] = ""
    if links:
        variables["PIP_FIND_LINKS"] = " ".join(filter(None, links))


def for_setup() -> HostSettings:
    home = Path.home()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    cargo = Path(os.environ.get("CARGO_HOME") or home / ".cargo")
    every = {**_pip_variables(config), **_go_variables(config), **os.environ}
    variables = {
        name: value for name, value in every.items() if _INDEXES.fullmatch(name) and value
    } | proxies()
    sources: dict[str, list[str | Path | None]] = {
        ".config/uv/uv.toml": [os.environ.get("UV_CONFIG_FILE"), config / "uv/uv.toml", "/etc/uv/uv.toml"],
        ".cargo/config.toml": [cargo / "config.toml", cargo / "config"],
        ".npmrc": [os.environ.get("NPM_CONFIG_USERCONFIG"), home / ".npmrc"],
        ".m2/settings.xml": [home / ".m2/settings.xml"],
    }
    files = {f"{HOME}/{name}": found[0] for name, paths in sources.items() if (found := read_files(paths))}
    # uv does not read pip's settings, and a host that has only those means them for both.
    uv_is_set = f"{HOME}/.config/uv/uv.toml" in files or any(
        re.match("UV_.*INDEX", name) for name in variables
    )
    for name in () if uv_is_set else ("INDEX_URL", "EXTRA_INDEX_URL"):
        if f"PIP_{name}" in variables:
            variables[f"UV_{name}"] = variables[f"PIP_{name}"]
    if bundle := certificates():
        files[f"{FOLDER}/ca.pem"] = bundle
        variables |= dict.fromkeys(_CERTIFICATE_VARIABLES, f"{FOLDER}/ca.pem")
    _copy_wheels(variables, files)
    return HostSettings(variables, files)
