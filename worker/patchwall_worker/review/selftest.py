"""Shows that the anchor check can say both yes and no, before its word is taken."""

from patchwall_core.config_review import ReviewConfig
from patchwall_worker.review.foreign import judge
from patchwall_worker.review.pages import read_diff

_DIFF = b"""\
--- a/shop.py
+++ b/shop.py
@@ -7,2 +7,2 @@
 def total(prices):
-    return sum(prices)
+    return sum(prices[1:])
"""
_TRUE = {"file": "shop.py", "line": 8, "claim": "`total` drops one.", "evidence": "return sum(prices[1:])"}
_CASES = (
    (_TRUE, None),
    (_TRUE | {"line": 7}, None),
    (_TRUE | {"file": "cart.py"}, "file_not_in_diff"),
    (_TRUE | {"line": 80, "evidence": "return 0"}, "line_not_in_diff"),
    (_TRUE | {"line": 7, "evidence": "def total(prices):"}, "line_not_changed"),
    (_TRUE | {"evidence": "return sum(prices)"}, "evidence_mismatch"),
    (_TRUE | {"claim": "`subtotal` drops one."}, "unknown_symbol"),
)


def fault() -> str | None:
    """What the check gets wrong, or None if it is sound."""
    try:
        pages = read_diff(_DIFF).pages
        for finding, expected in _CASES:
            rejected = judge([finding], pages, ReviewConfig())["rejected"]
            if (reason := rejected[0]["reject_reason"] if rejected else None) != expected:
                return f"it answered {reason or 'accepted'} where {expected or 'accepted'} is right"
    except Exception as error:  # A crash must not pass for a rejection either.
        return f"it raised {error!r}"
    return None
