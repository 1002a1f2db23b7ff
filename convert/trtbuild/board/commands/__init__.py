"""What `build-engine.pyz` offers on a board: a command line, and the names of `import trtbuild`."""
