"""Has a model write or mend a patch."""
