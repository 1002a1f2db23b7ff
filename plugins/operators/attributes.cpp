#include "operators/attributes.h"

#include <algorithm>
#include <cstring>
#include <sstream>
#include <stdexcept>

namespace build_engine {
namespace {

constexpr uint32_t kFormat = 1;

size_t value_size(Kind kind) { return kind == Kind::kText ? 1 : 4; }

[[noreturn]] void reject(const std::string& name, const std::string& complaint) {
    throw std::invalid_argument("attribute '" + name + "' " + complaint);
}

void append_word(std::string& out, size_t value) {
    const uint32_t word = static_cast<uint32_t>(value);
    out.append(reinterpret_cast<const char*>(&word), sizeof word);
}

class Reader {
public:
    Reader(const void* data, size_t size) : next_(static_cast<const char*>(data)), left_(data ? size : 0) {}

    const char* take(size_t size) {
        require(size <= left_, "its saved attributes are cut short");
        next_ += size;
        left_ -= size;
        return next_ - size;
    }

    uint32_t word() {
        uint32_t value;
        std::memcpy(&value, take(sizeof value), sizeof value);
        return value;
    }

    bool done() const { return left_ == 0; }

private:
    const char* next_;
    size_t left_;
};

}  // namespace

void require(bool condition, const char* complaint) {
    if (!condition) throw std::invalid_argument(complaint);
}

size_t value_count(const Attribute& attribute) { return attribute.bytes.size() / value_size(attribute.kind); }

void Attributes::add(const std::string& name, Kind kind, const void* values, size_t count) {
    if (!values || !count) reject(name, "is empty");
    const char* first = static_cast<const char*>(values);
    all_.push_back({name, kind, {first, first + count * value_size(kind)}});
}

const Attribute& Attributes::find(const char* name) const {
    for (const Attribute& attribute : all_) {
        if (attribute.name == name) return attribute;
    }
    reject(name, "is missing");
}

size_t Attributes::count(const char* name) const { return value_count(find(name)); }

template <typename Number>
std::vector<Number> Attributes::numbers(const char* name, Kind kind, size_t count, Number low, Number high) const {
    const Attribute& attribute = find(name);
    if (attribute.kind != kind) reject(name, kind == Kind::kInt32 ? "must hold integers" : "must hold floats");
    if (value_count(attribute) != count) {
        reject(name, "has " + std::to_string(value_count(attribute)) + " values, not " + std::to_string(count));
    }
    std::vector<Number> values(count);
    std::memcpy(values.data(), attribute.bytes.data(), attribute.bytes.size());
    for (Number value : values) {
        if (value >= low && value <= high) continue;
        std::ostringstream complaint;
        complaint << "holds " << value << ", which is not from " << low << " to " << high;
        reject(name, complaint.str());
    }
    return values;
}

std::vector<int32_t> Attributes::integers(const char* name, size_t count, int32_t low, int32_t high) const {
    return numbers(name, Kind::kInt32, count, low, high);
}

std::vector<float> Attributes::floats(const char* name, size_t count, float low, float high) const {
    return numbers(name, Kind::kFloat32, count, low, high);
}

std::string Attributes::text(const char* name) const {
    const Attribute& attribute = find(name);
    if (attribute.kind != Kind::kText) reject(name, "must be a string");
    // Callers differ on whether a string's length counts its terminator.
    return {attribute.bytes.begin(), std::find(attribute.bytes.begin(), attribute.bytes.end(), '\0')};
}

std::vector<char> Attributes::serialize() const {
    std::string out;
    append_word(out, kFormat);
    append_word(out, all_.size());
    for (const Attribute& attribute : all_) {
        append_word(out, attribute.name.size());
        out += attribute.name;
        append_word(out, static_cast<size_t>(attribute.kind));
        append_word(out, value_count(attribute));
        out.append(attribute.bytes.data(), attribute.bytes.size());
    }
    return {out.begin(), out.end()};
}

Attributes Attributes::deserialize(const void* data, size_t size) {
    Reader reader(data, size);
    require(reader.word() == kFormat, "it was saved by a newer library; use the one from the engine's bundle");
    Attributes attributes;
    for (uint32_t left = reader.word(); left > 0; --left) {
        const size_t length = reader.word();
        const std::string name(reader.take(length), length);
        const Kind kind = static_cast<Kind>(reader.word());
        require(kind <= Kind::kText, "its saved attributes are damaged");
        const size_t count = reader.word();
        attributes.add(name, kind, reader.take(count * value_size(kind)), count);
    }
    require(reader.done(), "its saved attributes are damaged");
    return attributes;
}

}  // namespace build_engine
