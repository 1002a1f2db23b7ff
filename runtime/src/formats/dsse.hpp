// DSSE envelopes that hold an in-toto statement.
#pragma once

#include "base/crypto.hpp"
#include "base/json.hpp"

namespace trtbuild {

// Nothing in it can be trusted until `isSignedBy` says so.
class Envelope {
public:
    // Throws Malformed.
    Envelope(const std::string& data, const std::string& predicateType);

    const Json& statement() const { return statement_; }
    bool isSignedBy(const PublicKey& key) const;

private:
    std::string payload_;
    Strings signatures_;
    Json statement_;
};

}  // namespace trtbuild
