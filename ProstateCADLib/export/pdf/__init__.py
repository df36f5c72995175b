"""report.pdf."""
