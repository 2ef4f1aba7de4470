"""The first process of every sandbox. It needs only the standard library, and arrives on its input."""
