from support.boards import hosts, pyz, sshd  # noqa: F401
