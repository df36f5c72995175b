"""One module for each command. Heavy imports wait until it runs, so that `--help` answers at once."""
