"""Training of the zone network. Only this package needs PyTorch."""
