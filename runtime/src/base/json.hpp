// JSON from a file that may be damaged. nlohmann/json parses it, in one source file, as that header compiles slowly.
#pragma once

#include <cstdint>
#include <stdexcept>

#include "base/text.hpp"

namespace trtbuild {

// Content that is not what its format demands.
struct Malformed : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// What is absent reads as null, and a value of another type as false, 0 or empty.
struct Json {
    enum Type { kNull, kBool, kInteger, kReal, kText, kList, kObject };

    Type type = kNull;
    bool truth = false;
    std::int64_t integer = 0;  // the nearest that fits
    double real = 0;           // of an integer too
    std::string text;
    std::string key;          // in the object that holds it
    std::vector<Json> items;  // of a list, or of an object in the order of their keys

    // Throws Malformed.
    static Json parseObject(const std::string& data);

    bool isNull() const { return type == kNull; }
    const Json* find(const std::string& name) const;
    const Json& operator[](const std::string& name) const;
    const Json& operator[](const char* name) const;
    Strings texts() const;
    std::vector<std::int64_t> integers() const;
};

}  // namespace trtbuild
