"""The model endpoints. Only the operator's environment names them, never a repository or a submitter."""

import hashlib
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

from patchwall_core.config import Config
from patchwall_core.errors import UsageError
from patchwall_core.records import Input
from patchwall_core.settings import EnvironmentSettings

DEFAULT = "default"
CapField = Literal["max_tokens", "max_completion_tokens"]


def _base_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.strip().isprintable():
        raise ValueError("it must be a URL such as http://localhost:8080/v1")
    if "api-version" in parts.query or "/openai/deployments/" in parts.path:
        raise ValueError(
            "for Azure write https://RESOURCE.openai.azure.com/openai/v1, with no api-version, "
            "and give the deployment's name as the model"
        )
    if parts.username or parts.password or parts.query:
        raise ValueError("it must hold no credentials or query; the key has a setting of its own")
    return url.strip().rstrip("/").removesuffix("/chat/completions")


def _header_value(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("a key must be one line of ASCII")
    return SecretStr(text)


def _unmetered(fields: dict[str, Any]) -> dict[str, Any]:
    if taken := fields.keys() & {"model", "messages", "n", "best_of", "stream", *get_args(CapField)}:
        raise ValueError(f"it may not set {min(taken)}, on which the token wall relies")
    return fields


ExtraBody = Annotated[dict[str, Any], AfterValidator(_unmetered)]
Effort = Annotated[str, Field(pattern="^[a-z]{1,20}$")]
BaseUrl = Annotated[str, AfterValidator(_base_url)]
Key = Annotated[SecretStr, AfterValidator(_header_value)]
CallSeconds = Annotated[float, Field(gt=0, le=86_400)]
Margin = Annotated[int, Field(ge=0)]
Temperature = Annotated[float, Field(ge=0, le=2)]


class Endpoint(Input):
    name: str = DEFAULT
    url: BaseUrl
    model: str
    key: Key | None = None
    cap_field: CapField = "max_tokens"
    """A server that does not take this one says so, whereas the other may be dropped in silence."""
    temperature: Temperature | None = None
    """Left out by default, since some models refuse it."""
    seconds: CallSeconds = 300
    """For one whole call."""
    margin: Margin = 256
    """Tokens reserved for what the server adds to a prompt."""
    reasoning_effort: Effort | None = None
    """Sent as it is, since providers know different levels."""
    thinking_tokens: Margin = 0
    """Added to each call's cap and to its reservation, so that thinking leaves room for the reply."""
    extra_body: ExtraBody = {}
    """Further fields of each request, such as a server's own switch for thinking."""

    @property
    def account(self) -> str:
        """Stands for what a provider's limits and quirks apply to. Workers may give that different names."""
        return hashlib.sha256(repr((self.url, self.model, self.headers)).encode()).hexdigest()[:32]

    def body(self, messages: list[dict[str, str]], output_tokens: int) -> dict[str, Any]:
        optional = self.model_dump(include={"temperature", "reasoning_effort"}, exclude_none=True)
        cap: dict[str, int] = {self.cap_field: output_tokens + self.thinking_tokens}
        return {**self.extra_body, "model": self.model, "messages": messages, **cap, **optional}

    @property
    def headers(self) -> dict[str, str]:
        key = self.key.get_secret_value() if self.key else ""
        return {"Authorization": f"Bearer {key}"} if key else {}

    def variable(self, suffix: str) -> str:
        """Where the operator sets a field, for messages."""
        if self.name == DEFAULT:
            return "PATCHWALL_MODEL" if suffix == "model" else f"PATCHWALL_MODEL_{suffix.upper()}"
        return f"{self.name}.{suffix} in PATCHWALL_MODEL_ENDPOINTS"

    def without_key(self, text: str) -> str:
        """Servers echo the key in their errors. A very short one is a placeholder, and may be a word."""
        key = self.key.get_secret_value() if self.key else ""
        return text.replace(key, "[key]") if len(key) >= 8 else text


class ModelSettings(EnvironmentSettings):
    model_url: BaseUrl | None = None
    model: str | None = None
    model_key: Key | None = None
    model_cap_field: CapField | None = None
    model_temperature: Temperature | None = None
    model_seconds: CallSeconds | None = None
    model_margin: Margin | None = None
    model_reasoning_effort: Effort | None = None
    model_thinking_tokens: Margin | None = None
    model_extra_body: ExtraBody | None = None
    model_endpoints: dict[str, Endpoint] = {}
    """Further endpoints by name, for lenses."""


def load_endpoints() -> dict[str, Endpoint]:
    settings = ModelSettings.load()
    if bool(settings.model_url) != bool(settings.model):
        names = ("PATCHWALL_MODEL_URL", "PATCHWALL_MODEL")
        given, missing = names if settings.model_url else names[::-1]
        raise UsageError(
            f"{given} is set, but {missing} is not. Set both, or neither to work without a model."
        )
    endpoints = {name: e.model_copy(update={"name": name}) for name, e in settings.model_endpoints.items()}
    if settings.model_url:
        fields = settings.model_dump(exclude_none=True, exclude={"model_endpoints"})
        endpoints[DEFAULT] = Endpoint(**{key.removeprefix("model_"): value for key, value in fields.items()})
    return endpoints


def why_no_model(config: Config) -> str | None:
    if not config.model.enabled:
        return "Model use is turned off."
    if DEFAULT not in load_endpoints():
        return "No model is set (PATCHWALL_MODEL_URL and PATCHWALL_MODEL)."
    return None


def model_identity() -> str:
    """The default model's name and a hash of the whole set-up, keys aside. Empty without a model."""
    endpoints = load_endpoints()
    if DEFAULT not in endpoints:
        return ""
    described = "".join(endpoints[name].model_dump_json(exclude={"key"}) for name in sorted(endpoints))
    return f"{endpoints[DEFAULT].model} {hashlib.sha256(described.encode()).hexdigest()[:8]}"
