// An operator's attributes. They are all of its state, so saving them cannot leave anything out.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace build_engine {

enum class Kind : uint32_t { kInt32 = 0, kFloat32 = 1, kText = 2 };  // the numbers are saved in engines

struct Attribute {
    std::string name;
    Kind kind;
    std::vector<char> bytes;
};

// Every method throws std::invalid_argument, naming the attribute, when it is missing or wrong.
class Attributes {
public:
    void add(const std::string& name, Kind kind, const void* values, size_t count);
    const std::vector<Attribute>& all() const { return all_; }

    size_t count(const char* name) const;
    std::vector<int32_t> integers(const char* name, size_t count, int32_t low, int32_t high) const;
    std::vector<float> floats(const char* name, size_t count, float low = -1e30f, float high = 1e30f) const;
    int32_t integer(const char* name, int32_t low, int32_t high) const { return integers(name, 1, low, high)[0]; }
    float real(const char* name, float low, float high) const { return floats(name, 1, low, high)[0]; }
    std::string text(const char* name) const;

    // Little-endian 32-bit words: the format (1) and the number of attributes; then for each the length of its name,
    // the name, its kind, the number of its values, and the values.
    std::vector<char> serialize() const;
    static Attributes deserialize(const void* data, size_t size);

private:
    const Attribute& find(const char* name) const;
    template <typename Number>
    std::vector<Number> numbers(const char* name, Kind kind, size_t count, Number low, Number high) const;

    std::vector<Attribute> all_;
};

size_t value_count(const Attribute& attribute);
void require(bool condition, const char* complaint);

}  // namespace build_engine
