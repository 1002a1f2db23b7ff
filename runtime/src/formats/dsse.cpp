#include "formats/dsse.hpp"

namespace trtbuild {
namespace {

constexpr char kPayloadType[] = "application/vnd.in-toto+json";

std::string decoded(const Json& value) {
    if (value.type != Json::kText) throw Malformed("a payload or a signature is not text");
    return fromBase64(value.text);
}

std::string counted(const std::string& field) { return " " + std::to_string(field.size()) + " " + field; }

}  // namespace

Envelope::Envelope(const std::string& data, const std::string& predicateType) {
    const Json envelope = Json::parseObject(data);
    const Json& signatures = envelope["signatures"];
    if (signatures.type != Json::kList || signatures.items.empty()) {
        throw Malformed("it is not a DSSE envelope with a signature");
    }
    for (const Json& entry : signatures.items) signatures_.push_back(decoded(entry["sig"]));
    payload_ = decoded(envelope["payload"]);
    if (envelope["payloadType"].text != kPayloadType) throw Malformed("it holds no in-toto statement");
    statement_ = Json::parseObject(payload_);
    if (statement_["_type"].text != "https://in-toto.io/Statement/v1" ||
        statement_["predicateType"].text != predicateType) {
        throw Malformed("its statement is not of the type " + predicateType);
    }
}

// A key id is only a hint, which anybody can write, so every signature is tried.
bool Envelope::isSignedBy(const PublicKey& key) const {
    const std::string message = "DSSEv1" + counted(kPayloadType) + counted(payload_);
    for (const std::string& signature : signatures_) {
        if (key.made(signature, message)) return true;
    }
    return false;
}

}  // namespace trtbuild
