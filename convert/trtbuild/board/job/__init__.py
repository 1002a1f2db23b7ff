"""The job that makes an engine: plugins, build, verification, GPU checks. It is the same here, over SSH and in a kit.

An order is plain JSON. Its paths are absolute, or relative to the folder that it travelled in.
"""
