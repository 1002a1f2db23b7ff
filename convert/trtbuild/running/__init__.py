"""`build-engine run` and `bench`."""
