// A libFuzzer target for the runtime's readers. An input's first byte chooses the file that the rest of it is.
// Compile it with the sources of trtbuild::verify and -fsanitize=fuzzer,address,undefined. Run it in a folder that
// holds a signed `bundle` and its `key.pub`.
#include <fstream>

#include "formats/dsse.hpp"
#include "formats/elf.hpp"
#include "verify/findings.hpp"

using namespace trtbuild;

namespace {

// Sealed, or the readers would stop at the digest.
void verifyWith(const std::string& name, const std::string& body) {
    const std::string path = "bundle/" + name, before = Window::open(path).read(0, UINT64_MAX);
    std::ofstream(path) << "{\n  \"manifest_sha256\": \"" << sha256(body) << "\",\n" << body;
    Target orin;
    orin.flavor = kStandard;
    orin.tensorrt = "10.3.0.30";
    orin.computeCapabilities = {"8.7"};
    orin.arch = "aarch64";
    verify("bundle", {}, body.size() % 2 ? orin : Target{});
    std::ofstream(path) << before;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    if (!size) return 0;
    static const PublicKey key("key.pub");
    const std::string content(data + 1, data + size);
    try {
        switch (data[0] % 5) {
            case 0: checkIntegrity(locatePlan(Window::of(content))); break;
            case 1: readElf(Window::of(content)); break;
            case 2: Envelope(content, "https://slsa.dev/provenance/v1").isSignedBy(key); break;
            case 3: verifyWith(kManifest, content); break;
            case 4: verifyWith(kRecord, content); break;
        }
    } catch (const Malformed&) {
    }
    return 0;
}
