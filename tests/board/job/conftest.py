from support.gpu_board import board, make_kit  # noqa: F401
