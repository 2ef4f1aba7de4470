"""The values that the store, the service and the client pass to each other."""
