#include <csignal>

#include "verify_command.hpp"

int main(int count, char** words) {
    std::signal(SIGPIPE, SIG_IGN);  // the exit code is the verdict, whether or not the output is read
    return trtbuild::verifyCommand({words + 1, words + count});
}
