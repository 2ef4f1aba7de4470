"""Splits a patch's tokens before the loop starts, so that no purpose starves another."""

from patchwall_core.config import Config
from patchwall_core.trace.calls import Purpose


def sub_budget(config: Config, purpose: Purpose) -> int:
    shares = config.model.shares
    weights = {
        "generate": shares.generate if config.generate.enabled else 0,
        "review": shares.review if config.review.enabled else 0,
        "repair": shares.repair if config.repair.enabled else 0,
    }
    if not (config.model.enabled and weights[purpose]):
        return 0
    return config.budget.tokens * weights[purpose] // sum(weights.values())
