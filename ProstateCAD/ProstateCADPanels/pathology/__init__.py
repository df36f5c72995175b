"""The panel of the Pathology module."""
