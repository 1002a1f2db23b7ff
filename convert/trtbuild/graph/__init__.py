"""ONNX graphs on disk and in memory. Weights stay on disk until something needs their values."""
