"""Compiles, audits and loads TensorRT plugin libraries."""
