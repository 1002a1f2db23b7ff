"""Runs verified bundles on the GPU. Needs TensorRT and NumPy."""
