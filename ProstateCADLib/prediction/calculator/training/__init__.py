"""From a table to a calculator. This needs the `train` extra; using a calculator does not."""
