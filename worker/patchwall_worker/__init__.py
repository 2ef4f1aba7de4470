"""The worker: runs stages in sandboxes and calls models."""
