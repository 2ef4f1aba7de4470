"""What every transport calls. Roles and tenants are checked here."""

from patchwall.service.service import RECHECK_SECONDS, Service

__all__ = ["RECHECK_SECONDS", "Service"]
