from support.plugin_projects import headers, once, our_library, tiny_library  # noqa: F401
