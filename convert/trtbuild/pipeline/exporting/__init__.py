"""The export stage, one module for each way from a source to ONNX."""
