"""The 93 radiomic formulas. Each works on a batch of patches: many small windows, or one whole region."""
