from support.frameworks import frameworks  # noqa: F401
