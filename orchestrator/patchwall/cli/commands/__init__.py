"""One module per command. Each imports what it needs when it runs, so that --help is quick."""
