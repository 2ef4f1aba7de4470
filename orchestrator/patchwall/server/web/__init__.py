"""The dashboard, and the HTML report that shares its patch page."""
