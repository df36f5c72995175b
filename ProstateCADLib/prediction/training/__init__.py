"""Training of detectors. Only this package needs scikit-learn and the `onnx` package."""
