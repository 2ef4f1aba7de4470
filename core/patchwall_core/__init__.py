"""What the orchestrator and the workers both speak."""

from patchwall_core.moved import keep_importable

keep_importable(__name__, {".objections": ".judging.objections"})
