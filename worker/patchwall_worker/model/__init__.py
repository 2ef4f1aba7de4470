"""Model calls behind the token wall."""
