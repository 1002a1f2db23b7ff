#include "base/files.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "base/text.hpp"
#include "trtbuild/error.hpp"

namespace trtbuild {
namespace {

constexpr std::size_t kChunk = 1 << 18;  // small enough to stay in the CPU's cache between read and hash
constexpr std::size_t kLargestText = 1 << 20;

mode_t typeOf(const std::string& path, int (*ask)(const char*, struct stat*)) {
    struct stat facts;
    return ask(path.c_str(), &facts) == 0 ? facts.st_mode & S_IFMT : 0;
}

// Windows saves text with a byte order mark, and PowerShell's `>` as UTF-16.
std::string asUtf8(std::string data) {
    if (startsWith(data, "\xEF\xBB\xBF")) return data.substr(3);
    if (!startsWith(data, "\xFF\xFE") && !startsWith(data, "\xFE\xFF")) return data;
    const iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == reinterpret_cast<iconv_t>(-1)) return data;
    std::string text(2 * data.size(), '\0');
    char *from = &data[0], *to = &text[0];
    std::size_t left = data.size(), room = text.size();
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    return left ? data : text.substr(0, text.size() - room);
}

}  // namespace

FileError::FileError(int code, const std::string& path)
    : std::runtime_error("cannot read " + path + ": " +
                         (code == EINVAL ? "Not a regular file" : std::generic_category().message(code))),
      number(code) {}

bool FileError::isDenied() const { return number == EACCES || number == EPERM; }

struct Window::Source {
    int descriptor = -1;
    std::string path, bytes;

    ~Source() {
        if (descriptor >= 0) close(descriptor);
    }
};

Window Window::open(const std::string& path) {
    const auto source = std::make_shared<Source>();
    source->path = path;
    source->descriptor = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat facts;
    if (source->descriptor < 0 || fstat(source->descriptor, &facts) != 0) throw FileError(errno, path);
    if (!S_ISREG(facts.st_mode)) throw FileError(EINVAL, path);
    Window whole;
    whole.source_ = source;
    whole.size_ = static_cast<std::uint64_t>(facts.st_size);
    return whole;
}

Window Window::of(std::string bytes) {
    const auto source = std::make_shared<Source>();
    Window whole;
    whole.size_ = bytes.size();
    source->bytes = std::move(bytes);
    whole.source_ = source;
    return whole;
}

Window Window::part(std::uint64_t offset, std::uint64_t size) const {
    Window inner = *this;
    inner.start_ += std::min(offset, size_);
    inner.size_ = std::min(size, size_ - std::min(offset, size_));
    return inner;
}

const char* Window::memory() const {
    return source_ && source_->descriptor < 0 ? source_->bytes.data() + start_ : nullptr;
}

std::string Window::read(std::uint64_t offset, std::uint64_t count) const {
    const Window wanted = part(offset, count);
    if (wanted.memory()) return std::string(wanted.memory(), wanted.size_);
    std::string data(wanted.size_, '\0');
    for (std::size_t done = 0; done < data.size();) {
        const off_t at = static_cast<off_t>(wanted.start_ + done);
        const ssize_t got = pread(source_->descriptor, &data[done], data.size() - done, at);
        if (got < 0 && errno != EINTR) throw FileError(errno, source_->path);
        if (got == 0) data.resize(done);
        if (got > 0) done += static_cast<std::size_t>(got);
    }
    return data;
}

Number Window::number(std::uint64_t offset, unsigned width, bool bigEndian) const {
    std::string data = read(offset, width);
    if (data.size() != width) return {};
    if (!bigEndian) std::reverse(data.begin(), data.end());
    std::uint64_t value = 0;
    for (const char byte : data) value = value << 8U | static_cast<unsigned char>(byte);
    return {true, value};
}

void Window::forEachChunk(const std::function<void(const char*, std::size_t)>& use) const {
    if (memory()) return use(memory(), size_);
    for (std::uint64_t at = 0; at < size_; at += kChunk) {
        const std::string chunk = read(at, kChunk);
        use(chunk.data(), chunk.size());
    }
}

std::string readText(const std::string& path, const std::string& what) {
    std::string data(kLargestText + 1, '\0');
    std::FILE* file = std::fopen(path.c_str(), "rbe");
    if (file) data.resize(std::fread(&data[0], 1, data.size(), file));
    const int failure = !file || std::ferror(file) ? errno : 0;
    if (file) std::fclose(file);
    if (failure) throw Error(Error::kUsage, FileError(failure, path).what(), "", "give the path of " + what);
    if (data.size() > kLargestText) {
        throw Error(Error::kUsage, path + " is too large for " + what, "", "check that this is the file you meant");
    }
    return asUtf8(std::move(data));
}

bool isFolder(const std::string& path) { return typeOf(path, stat) == S_IFDIR; }
bool isFile(const std::string& path) { return typeOf(path, stat) == S_IFREG; }
bool isLink(const std::string& path) { return typeOf(path, lstat) == S_IFLNK; }

std::string realPath(const std::string& path) {
    const std::unique_ptr<char, void (*)(void*)> found(realpath(path.c_str(), nullptr), std::free);
    return found ? found.get() : path;
}

}  // namespace trtbuild
