"""The elastic net from a square's features to its percentage of malignant epithelium: training, use and testing."""
