"""The board's end of an SSH connection. It lives as long as that connection, and installs nothing.

Each message is a line of JSON. The host sends `call` and `request`; the board answers with any number of `progress`
and then `result` or `error`. A file's bytes follow the message that announces them.
"""
