"""The Python toolchain's half inside the sandbox. It needs only Python 3.8 and pytest 7, or later ones."""
