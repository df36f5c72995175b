"""The `prostatecad` command."""
