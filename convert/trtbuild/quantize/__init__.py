"""INT8 and FP8: where the Q/DQ pairs go, their scales, and the recovery of what quantization loses."""
