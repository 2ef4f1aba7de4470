"""The HTTP server: the API, the dashboard, and the process that serves them."""
