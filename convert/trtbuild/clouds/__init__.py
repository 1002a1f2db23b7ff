"""Reads point clouds. `board.clouds` makes an engine's inputs of them."""
