// Was this very bundle signed, and by the holder of this key?
#include "formats/dsse.hpp"
#include "verify/findings.hpp"

namespace trtbuild {
namespace {

constexpr char kResign[] =
    "get the bundle again from whoever holds the key; if that is you: build-engine sign BUNDLE --key KEY";

// A signature covers the manifest and every file that it lists, in the order of their names.
bool covers(const Json& subjects, const Manifest& manifest) {
    std::map<std::string, std::string> digests{{kManifest, manifest.digest}};
    for (const Json& file : manifest.content["files"].items) digests[file.key] = file["sha256"].text;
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

Check judgeEnvelope(const Envelope& envelope, const Manifest& manifest, const PublicKey* key) {
    const char* id = "signature";
    if (!covers(envelope.statement()["subject"], manifest)) {
        return {id, Status::kFail, "it is for other content: the bundle was changed after it was signed", kResign};
    }
    if (!key) return {id, Status::kSkipped, "there is one, and no key to check it with", "give the public key"};
    if (!key->isSupported()) {
        return {id, Status::kUnknown, key->path() + " is neither an Ed25519 nor an ECDSA P-256 key",
                "name the .pub file that `build-engine keygen` wrote"};
    }
    if (envelope.isSignedBy(*key)) return {id, Status::kPass, "signed by key " + key->id().substr(0, 16), ""};
    const char* why = ": it was signed with another key, or the signature was altered";
    return {id, Status::kFail, "not signed by " + key->path() + why, kResign};
}

}  // namespace

Check notSigned(const std::string& why) { return {"signature", Status::kFail, "it is not signed: " + why, kResign}; }

// Without a key, a signature can only be shown to be damaged or stale.
Check checkSignature(const Findings& found, const PublicKey* key) {
    if (!found.paths.count(kSignature)) return notSigned(std::string("there is no ") + kSignature);
    try {
        const std::string data = Window::open(found.paths.at(kSignature)).read(0, kLargestRecord);
        return judgeEnvelope(Envelope(data, "https://slsa.dev/provenance/v1"), found.manifest, key);
    } catch (const FileError& error) {
        return {"signature", Status::kUnknown, error.what(), "change its permissions"};
    } catch (const Malformed& error) {
        return {"signature", Status::kFail, std::string(kSignature) + " is damaged: " + error.what(), kResign};
    }
}

}  // namespace trtbuild
