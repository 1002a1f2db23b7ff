"""Checks a saved engine on the GPU. `launch` and `later` start the child process in which the checks run."""
