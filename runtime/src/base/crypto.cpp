#include "base/crypto.hpp"

#include <openssl/ecdsa.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>

#include "base/json.hpp"
#include "trtbuild/error.hpp"

namespace trtbuild {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

const unsigned char* bytesOf(const std::string& text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* roomIn(std::string& text) { return reinterpret_cast<unsigned char*>(&text[0]); }

template <class T, class Encode>
std::string toDer(T* value, Encode encode) {
    std::string der(static_cast<std::size_t>(std::max(encode(value, nullptr), 0)), '\0');
    unsigned char* to = roomIn(der);
    if (!der.empty()) encode(value, &to);
    return der;
}

// From ECDSA's r and s side by side.
std::string derSignature(const std::string& raw) {
    const Owned<ECDSA_SIG> signature(ECDSA_SIG_new(), ECDSA_SIG_free);
    if (!signature) throw std::bad_alloc();
    ECDSA_SIG_set0(signature.get(), BN_bin2bn(bytesOf(raw), 32, nullptr), BN_bin2bn(bytesOf(raw) + 32, 32, nullptr));
    return toDer(signature.get(), i2d_ECDSA_SIG);
}

}  // namespace

std::string sha256(const Window& content) {
    const Owned<EVP_MD_CTX> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    bool ok = state && EVP_DigestInit_ex(state.get(), EVP_sha256(), nullptr);
    content.forEachChunk([&](const char* data, std::size_t n) { ok = ok && EVP_DigestUpdate(state.get(), data, n); });
    unsigned char digest[32];
    if (!ok || !EVP_DigestFinal_ex(state.get(), digest, nullptr)) {
        throw Error(Error::kUnavailable, "OpenSSL cannot compute SHA-256", "", "check its configuration, openssl.cnf");
    }
    std::string text;
    for (const unsigned byte : digest) text += {"0123456789abcdef"[byte >> 4U], "0123456789abcdef"[byte & 15U]};
    return text;
}

std::string sha256(const std::string& content) { return sha256(Window::of(content)); }

std::string fromBase64(std::string text) {
    std::replace(text.begin(), text.end(), '-', '+');
    std::replace(text.begin(), text.end(), '_', '/');
    text.erase(text.find_last_not_of('=') + 1);
    const std::size_t size = text.size() * 3 / 4;
    text.append((4 - text.size() % 4) % 4, '=');
    std::string data(text.size(), '\0'), again(text.size() + 5, '\0');
    const bool decodes = EVP_DecodeBlock(roomIn(data), bytesOf(text), static_cast<int>(text.size())) >= 0;
    data.resize(size);
    // OpenSSL passes over spaces and spare bits. Only the one true spelling counts here.
    again.resize(static_cast<std::size_t>(EVP_EncodeBlock(roomIn(again), bytesOf(data), static_cast<int>(size))));
    if (!decodes || again != text) throw Malformed("a payload or a signature is not base64");
    return data;
}

PublicKey::PublicKey(const std::string& path) : path_(path) {
    std::string pem = readText(path, "a public key");
    const char* fix = "name the .pub file that `build-engine keygen` wrote";
    if (contains(pem, "PRIVATE KEY-----") && !contains(pem, "PUBLIC KEY-----")) {
        throw Error(Error::kUsage, path + " is a private key, and the public one is needed", "", fix);
    }
    Strings lines;  // whatever their ends and their indent
    std::replace(pem.begin(), pem.end(), '\r', '\n');
    for (std::string& line : split(pem, '\n')) {
        if (!line.erase(0, line.find_first_not_of(" \t")).empty()) lines.push_back(line);
    }
    pem = join(lines, "\n");
    const Owned<BIO> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_vfree);
    pem_password_cb* const neverAsk = [](char*, int, int, void*) { return -1; };
    key_.reset(source ? PEM_read_bio_PUBKEY(source.get(), nullptr, neverAsk, nullptr) : nullptr, EVP_PKEY_free);
    ERR_clear_error();
    if (!key_) throw Error(Error::kUsage, path + " is not a public key in PEM format", "", fix);
    der_ = toDer(key_.get(), i2d_PUBKEY);
    isEd25519_ = EVP_PKEY_id(key_.get()) == EVP_PKEY_ED25519;
    // OpenSSL 1.1 and 3 share no call that names a key's curve, so this looks for its identifier.
    const ASN1_OBJECT* curve = OBJ_nid2obj(NID_X9_62_prime256v1);
    const std::string identifier(reinterpret_cast<const char*>(OBJ_get0_data(curve)), OBJ_length(curve));
    isP256_ = EVP_PKEY_id(key_.get()) == EVP_PKEY_EC && contains(der_.substr(0, 24), identifier);
}

std::string PublicKey::id() const { return sha256(der_); }

bool PublicKey::made(const std::string& signature, const std::string& message) const {
    return accepts(signature, message) ||
           (isP256_ && signature.size() == 64 && accepts(derSignature(signature), message));
}

bool PublicKey::accepts(const std::string& signature, const std::string& message) const {
    const Owned<EVP_MD_CTX> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    const EVP_MD* digest = isP256_ ? EVP_sha256() : nullptr;
    const bool ok =
        state && EVP_DigestVerifyInit(state.get(), nullptr, digest, nullptr, key_.get()) == 1 &&
        EVP_DigestVerify(state.get(), bytesOf(signature), signature.size(), bytesOf(message), message.size()) == 1;
    ERR_clear_error();
    return ok;
}

}  // namespace trtbuild
