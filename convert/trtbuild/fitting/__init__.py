"""What each TensorRT's ONNX parser takes, and fitting a graph to one.

The facts come from reading NVIDIA's importers, releases 7.1 to 10.10, and its operator lists and changelogs up to 11.1.
Those of TensorRT-RTX, whose parser is not published, come from building ONNX's operator tests with it.
"""
