#include "trtbuild/error.hpp"

#include "base/text.hpp"

namespace trtbuild {
namespace {

std::string errorRow(const char* label, const std::string& text) {
    return text.empty() ? "" : label + join(split(text, '\n'), "\n            ");
}

}  // namespace

Error::Error(Kind kind, const std::string& message, const std::string& cause, const std::string& fix)
    : std::runtime_error(message + errorRow("\n  cause     ", cause) + errorRow("\n  fix       ", fix)),
      kind_(kind),
      message_(message),
      cause_(cause),
      fix_(fix) {}

}  // namespace trtbuild
