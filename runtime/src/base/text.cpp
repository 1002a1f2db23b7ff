#include "base/text.hpp"

#include <algorithm>
#include <cstdlib>

namespace trtbuild {

Strings split(const std::string& text, char separator) {
    Strings items(1);
    for (const char each : text) {
        if (each == separator) {
            items.emplace_back();
        } else {
            items.back() += each;
        }
    }
    return items;
}

std::string join(const Strings& items, const char* separator) {
    std::string text;
    for (std::size_t i = 0; i < items.size(); ++i) text += (i ? separator : "") + items[i];
    return text;
}

Strings sorted(Strings items) {
    std::sort(items.begin(), items.end());
    return items;
}

std::string lower(std::string text) {
    for (char& each : text) {
        if (each >= 'A' && each <= 'Z') each = static_cast<char>(each - 'A' + 'a');
    }
    return text;
}

bool contains(const Strings& items, const std::string& item) {
    return std::find(items.begin(), items.end(), item) != items.end();
}

bool contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

bool startsWith(const std::string& text, const std::string& start, std::size_t at) {
    return at <= text.size() && text.compare(at, start.size(), start) == 0;
}

Parts parts(const std::string& version) {
    Parts numbers;
    for (const std::string& part : split(version, '.')) numbers.push_back(std::strtol(part.c_str(), nullptr, 10));
    return numbers;
}

bool agree(const std::string& first, const std::string& second) {
    Parts a = parts(first), b = parts(second);
    a.resize(std::min(a.size(), b.size()));
    b.resize(a.size());
    return a == b;
}

}  // namespace trtbuild
