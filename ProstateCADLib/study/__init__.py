"""Reading studies and cohorts, and the phantom."""
