#include "base/json.hpp"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

namespace trtbuild {
namespace {

constexpr std::size_t kDeepest = 64;

// The parser's events, as a Json.
class JsonBuilder {
public:
    Json root;

    bool null() { return add(Json::kNull), true; }
    bool boolean(bool value) { return add(Json::kBool).truth = value, true; }
    bool string(std::string& value) { return add(Json::kText).text = value, true; }
    bool key(std::string& value) { return key_ = value, true; }
    bool start_object(std::size_t) { return open(Json::kObject); }
    bool start_array(std::size_t) { return open(Json::kList); }
    bool end_array() { return open_.pop_back(), true; }
    template <class Bytes>
    bool binary(Bytes&) {
        return false;
    }

    bool number_integer(std::int64_t value) {
        Json& added = add(Json::kInteger);
        added.integer = value;
        added.real = static_cast<double>(value);
        return true;
    }

    bool number_unsigned(std::uint64_t value) {
        return number_integer(static_cast<std::int64_t>(std::min<std::uint64_t>(value, INT64_MAX)));
    }

    bool number_float(double value, const std::string& written) {
        const bool isWhole = written.find_first_not_of("-0123456789") == std::string::npos;
        if (isWhole) return number_integer(value < 0 ? INT64_MIN : INT64_MAX);
        return add(Json::kReal).real = value, true;
    }

    // Readers disagree on which of two equal keys counts, so neither does.
    bool end_object() {
        std::vector<Json>& items = open_.back()->items;
        std::sort(items.begin(), items.end(), [](const Json& a, const Json& b) { return a.key < b.key; });
        for (std::size_t i = 1; i < items.size(); ++i) {
            if (items[i].key == items[i - 1].key) throw Malformed("the key '" + items[i].key + "' appears twice");
        }
        return end_array();
    }

    bool parse_error(std::size_t at, const std::string&, const std::exception&) {
        throw Malformed("it is not JSON from byte " + std::to_string(at) + " on");
    }

private:
    Json& add(Json::Type type) {
        if (!open_.empty()) open_.back()->items.emplace_back();
        Json& added = open_.empty() ? root : open_.back()->items.back();
        added.type = type;
        added.key.swap(key_);
        return added;
    }

    bool open(Json::Type type) {
        open_.push_back(&add(type));
        return open_.size() <= kDeepest;
    }

    std::vector<Json*> open_;
    std::string key_;
};

// 0 unless an escaped surrogate starts there; 1 for a pair's first half and 2 for its second.
int surrogateAt(const std::string& text, std::size_t at) {
    if (!startsWith(text, "\\u", at)) return 0;
    const std::string digits = text.substr(at + 2, 4);
    if (digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) return 0;
    const long unit = std::strtol(digits.c_str(), nullptr, 16);
    return unit < 0xD800 || unit > 0xDFFF ? 0 : unit < 0xDC00 ? 1 : 2;
}

// Python records a path that is not UTF-8 with half a surrogate pair, which the parser would refuse.
std::string withoutLoneSurrogates(std::string text) {
    for (std::size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
        const int half = surrogateAt(text, at);
        if (half == 1 && surrogateAt(text, at + 6) == 2) {
            at += 6;
        } else if (half) {
            text.replace(at + 2, 4, "fffd");
        }
    }
    return text;
}

}  // namespace

Json Json::parseObject(const std::string& data) {
    // The parser would skip a byte order mark, and take a NUL for the end.
    const bool isPlain = !startsWith(data, "\xEF") && data.find('\0') == std::string::npos;
    const std::string text = withoutLoneSurrogates(data);
    JsonBuilder builder;
    if (!isPlain || !nlohmann::json::sax_parse(text.begin(), text.end(), &builder) || builder.root.type != kObject) {
        throw Malformed("it is not a JSON object of a sensible depth");
    }
    return std::move(builder.root);
}

const Json* Json::find(const std::string& name) const {
    if (type != kObject) return nullptr;
    const auto isBefore = [](const Json& item, const std::string& wanted) { return item.key < wanted; };
    const auto found = std::lower_bound(items.begin(), items.end(), name, isBefore);
    return found != items.end() && found->key == name ? &*found : nullptr;
}

const Json& Json::operator[](const std::string& name) const {
    static const Json absent;
    const Json* found = find(name);
    return found ? *found : absent;
}

const Json& Json::operator[](const char* name) const { return (*this)[std::string(name)]; }

Strings Json::texts() const {
    Strings values;
    for (const Json& item : items) values.push_back(item.text);
    return values;
}

std::vector<std::int64_t> Json::integers() const {
    std::vector<std::int64_t> values;
    for (const Json& item : items) values.push_back(item.integer);
    return values;
}

}  // namespace trtbuild
