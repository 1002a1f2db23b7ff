"""Errors, files, hashing and child processes: what every other folder builds on."""
