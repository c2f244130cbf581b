"""One module per command. `--help` imports them all, so each imports what is slow inside its function."""
