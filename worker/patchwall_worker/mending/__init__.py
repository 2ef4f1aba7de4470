"""Makes the base's tests run where the detected set-up falls short. No patch has a say in it."""

from patchwall_worker.mending.mender import Mender

__all__ = ["Mender"]
