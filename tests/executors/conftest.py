from support.boards import hosts, sshd  # noqa: F401
