"""The first process of every sandbox. It needs the standard library alone, and arrives over standard input."""
