// Reads files that others made without ever hanging on one. Failures are a FileError.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

namespace trtbuild {

struct FileError : std::runtime_error {
    FileError(int number, const std::string& path);
    bool isDenied() const;
    int number;
};

// A number read from a file, which may end before it.
struct Number {
    bool known = false;
    std::uint64_t value = 0;

    bool is(std::uint64_t other) const { return known && value == other; }
};

// The largest number where the sum does not fit. No file is that large.
inline std::uint64_t sum(std::uint64_t a, std::uint64_t b) { return a > UINT64_MAX - b ? UINT64_MAX : a + b; }

// A part of a regular file, or of its bytes in memory. No offset or count reaches outside it.
class Window {
public:
    static Window open(const std::string& path);
    static Window of(std::string bytes);

    std::uint64_t size() const { return size_; }
    Window part(std::uint64_t offset, std::uint64_t size = UINT64_MAX) const;
    // Fewer bytes than asked for, or none, where the window ends.
    std::string read(std::uint64_t offset, std::uint64_t count) const;
    Number number(std::uint64_t offset, unsigned width, bool bigEndian = false) const;
    void forEachChunk(const std::function<void(const char*, std::size_t)>& use) const;
    // Null for a file.
    const char* memory() const;

private:
    struct Source;
    std::shared_ptr<const Source> source_;
    std::uint64_t start_ = 0, size_ = 0;
};

// A small text file that the user named, which may be a pipe. Throws a usage Error that calls it `what`.
std::string readText(const std::string& path, const std::string& what);

bool isFolder(const std::string& path);
bool isFile(const std::string& path);
bool isLink(const std::string& path);
// Without links; or as it is, if it leads nowhere.
std::string realPath(const std::string& path);

}  // namespace trtbuild
