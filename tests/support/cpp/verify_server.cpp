// trtbuild-verify, once for each line of tab-separated words: a folder to work in, and the arguments.
// A sanitized program takes too long to start thousands of times.
#include <unistd.h>

#include <cstdio>
#include <iostream>

#include "base/text.hpp"
#include "verify_command.hpp"

int main() {
    for (std::string line; std::getline(std::cin, line);) {
        const trtbuild::Strings words = trtbuild::split(line, '\t');
        if (chdir(words[0].c_str())) return 1;
        std::printf("exit code\t%d\n", trtbuild::verifyCommand({words.begin() + 1, words.end()}));
        std::fflush(stdout);
    }
}
