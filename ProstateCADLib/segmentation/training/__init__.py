"""Training of the zone network. It needs PyTorch."""
