# Gives trtbuild::verify and, unless only the verifier was built, trtbuild::runtime.
include(CMakeFindDependencyMacro)
find_dependency(OpenSSL 1.1.1)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/trtbuild-targets.cmake")
