// Was this very bundle, or the record of a later check, signed, and by the holder of this key?
#include "formats/dsse.hpp"
#include "verify/findings.hpp"

namespace trtbuild {
namespace {

using Digests = std::map<std::string, std::string>;

struct Signed {
    const char *id, *file, *predicateType, *fix;

    Check failure(const std::string& detail) const { return {id, Status::kFail, detail, fix}; }
};

constexpr Signed kOfBundle{
    "signature", kSignature, "https://slsa.dev/provenance/v1",
    "get the bundle again from whoever holds the key; if that is you: build-engine sign BUNDLE --key KEY"};
constexpr Signed kOfRecord{"check-signature", kRecordSignature, "urn:build-engine:check:1",
                           "have the key's holder run `build-engine check BUNDLE --sign KEY`"};

// Exactly these, in the order of their names.
bool covers(const Json& subjects, const Digests& digests) {
    if (subjects.type != Json::kList || subjects.items.size() != digests.size()) return false;
    auto expected = digests.begin();
    for (const Json& subject : subjects.items) {
        if (subject.items.size() != 2 || subject["digest"].items.size() != 1) return false;
        if (subject["name"].text != expected->first || subject["digest"]["sha256"].text != expected->second)
            return false;
        ++expected;
    }
    return true;
}

// Without a key, a signature can only be shown to be damaged or stale.
Check judgeEnvelope(const Signed& what, const Envelope& envelope, const Digests& digests, const PublicKey* key) {
    if (!covers(envelope.statement()["subject"], digests)) {
        return what.failure("it is for other content, which was changed after it was signed");
    }
    if (!key) return {what.id, Status::kSkipped, "there is one, and no key to check it with", "give the public key"};
    if (!key->isSupported()) {
        return {what.id, Status::kUnknown, key->path() + " is neither an Ed25519 nor an ECDSA P-256 key",
                "name the .pub file that `build-engine keygen` wrote"};
    }
    if (envelope.isSignedBy(*key)) return {what.id, Status::kPass, "signed by key " + key->id().substr(0, 16), ""};
    return what.failure("not signed by " + key->path() +
                        ": it was signed with another key, or the signature was altered");
}

Check checkSigned(const Signed& what, const Findings& found, const Digests& digests, const PublicKey* key) {
    if (!found.paths.count(what.file)) return what.failure(std::string("it is not signed: there is no ") + what.file);
    try {
        const std::string data = Window::open(found.paths.at(what.file)).read(0, kLargestRecord);
        return judgeEnvelope(what, Envelope(data, what.predicateType), digests, key);
    } catch (const FileError& error) {
        return {what.id, Status::kUnknown, error.what(), "change its permissions"};
    } catch (const Malformed& error) {
        return what.failure(std::string(what.file) + " is damaged: " + error.what());
    }
}

}  // namespace

Check barePlanIsUnsigned() { return kOfBundle.failure("it is not signed: only a bundle can be"); }

Check checkSignature(const Findings& found, const PublicKey* key) {
    Digests digests{{kManifest, found.manifest.digest}};
    for (const Json& file : found.manifest.content["files"].items) digests[file.key] = file["sha256"].text;
    return checkSigned(kOfBundle, found, digests, key);
}

Check checkRecordSignature(const Findings& found, const std::string& recordDigest, const PublicKey* key) {
    return checkSigned(kOfRecord, found, {{kRecord, recordDigest}}, key);
}

}  // namespace trtbuild
