"""Review by models, behind a gate that has no model in it."""
