// Digests, base64 and signatures, from OpenSSL's libcrypto.
#pragma once

#include "base/files.hpp"

struct evp_pkey_st;

namespace trtbuild {

// In hexadecimal.
std::string sha256(const Window& content);
std::string sha256(const std::string& content);

// Either alphabet, with or without padding. Throws Malformed.
std::string fromBase64(std::string text);

class PublicKey {
public:
    // Throws a usage Error for what is no public key in PEM format.
    explicit PublicKey(const std::string& path);

    const std::string& path() const { return path_; }
    // Ed25519 or ECDSA P-256.
    bool isSupported() const { return isEd25519_ || isP256_; }
    std::string id() const;
    bool made(const std::string& signature, const std::string& message) const;

private:
    bool accepts(const std::string& signature, const std::string& message) const;

    std::string path_, der_;
    std::shared_ptr<evp_pkey_st> key_;
    bool isEd25519_ = false, isP256_ = false;
};

}  // namespace trtbuild
