// Strings, and the dotted numbers of versions and compute capabilities.
#pragma once

#include <string>
#include <vector>

namespace trtbuild {

using Strings = std::vector<std::string>;
using Parts = std::vector<long>;

Strings split(const std::string& text, char separator);
std::string join(const Strings& items, const char* separator = ", ");
Strings sorted(Strings items);
std::string lower(std::string text);
bool contains(const Strings& items, const std::string& item);
bool contains(const std::string& text, const std::string& part);
bool startsWith(const std::string& text, const std::string& start, std::size_t at = 0);

Parts parts(const std::string& version);
// Whether two versions are equal in all the parts that both have.
bool agree(const std::string& first, const std::string& second);

}  // namespace trtbuild
