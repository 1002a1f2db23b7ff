"""INT8 and FP8: calibration, and the Q/DQ pairs in the graph."""
