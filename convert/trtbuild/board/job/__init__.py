"""The job that makes an engine: plugins, build, verification, GPU checks. It is the same here, over SSH and in a kit.

A build request is plain JSON. Its paths are absolute, or relative to the folder that it travelled in.
"""
