"""Has a model draft tests, and judges each one alone."""
