from tests.support.sandboxes import pool

__all__ = ["pool"]
