"""How much a pass is worth: coverage and mutants of the changed lines."""
