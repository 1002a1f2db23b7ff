// Reads from an ELF file the CPU that it is for and the compiler switches that it recorded.
#pragma once

#include "base/files.hpp"
#include "base/text.hpp"

namespace trtbuild {

struct Elf {
    std::string machine;
    bool isSharedLibrary;
    std::vector<Strings> commandLines;  // one for each distinct way that a source file was compiled
};

// Throws Malformed.
Elf readElf(const Window& file);

}  // namespace trtbuild
