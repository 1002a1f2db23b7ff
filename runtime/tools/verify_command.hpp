#pragma once

#include <string>
#include <vector>

namespace trtbuild {

// The program trtbuild-verify, given what follows its name. Returns its exit code.
int verifyCommand(const std::vector<std::string>& arguments);

}  // namespace trtbuild
