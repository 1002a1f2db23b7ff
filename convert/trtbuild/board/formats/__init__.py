"""The files that we read: plans, manifests, signatures, ELF libraries and ONNX skeletons."""
