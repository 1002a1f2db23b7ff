"""The cache, the shared cache, digests and downloads."""
