from support.cpp_runtime import stand_in, verifier  # noqa: F401
from support.plugin_projects import headers, once  # noqa: F401
