"""`build-engine run`: inference on files."""
