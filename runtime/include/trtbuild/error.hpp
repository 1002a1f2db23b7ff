#ifndef TRTBUILD_ERROR_HPP
#define TRTBUILD_ERROR_HPP

#include <stdexcept>
#include <string>

namespace trtbuild {

// What the library throws. `what()` is the message, the cause and the fix, laid out for a terminal.
class Error : public std::runtime_error {
public:
    // The values are the exit codes of `build-engine`.
    enum Kind { kFailed = 1, kUsage = 2, kUnavailable = 3 };

    Error(Kind kind, const std::string& message, const std::string& cause, const std::string& fix);

    Kind kind() const noexcept { return kind_; }
    int exitCode() const noexcept { return kind_; }
    const std::string& message() const noexcept { return message_; }
    const std::string& cause() const noexcept { return cause_; }
    const std::string& fix() const noexcept { return fix_; }

private:
    Kind kind_;
    std::string message_, cause_, fix_;
};

}  // namespace trtbuild

#endif
