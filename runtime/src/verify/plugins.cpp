// Is each plugin library there, for the target's CPU, and built as Release?
#include "formats/elf.hpp"
#include "verify/findings.hpp"

namespace trtbuild {
namespace {

constexpr char kRelease[] = "compile it with `build_type: Release`, and rebuild the bundle";

// The -O switch that counts, which is the last one.
std::string optimization(const Strings& switches, const char* otherwise) {
    for (auto each = switches.rbegin(); each != switches.rend(); ++each) {
        if (startsWith(*each, "-O")) return *each;
    }
    return otherwise;
}

Check checkMachine(const std::string& id, const Json& plugin, const Elf& elf, const Json& arch) {
    if (!elf.isSharedLibrary) return {id, Status::kFail, "it is not a shared library", "link it with -shared"};
    const std::string detail = "compiled for " + elf.machine;
    for (const Json* wanted : {&arch, &plugin["arch"]}) {
        if (wanted->isNull() || wanted->text == elf.machine) continue;
        return {id, Status::kFail,
                detail + (wanted == &arch ? ", the target is " : ", the manifest says ") + wanted->text,
                "compile it on the target, or cross-compile it for " + wanted->text};
    }
    if (!arch.isNull()) return {id, Status::kPass, detail, ""};
    return {id, Status::kUnknown, detail + ", and the target's CPU is not stated",
            "give a target that states its arch"};
}

Check checkBuild(const std::string& id, const Json& plugin, const Elf& elf) {
    const Json& type = plugin["build_type"];
    if (!type.isNull() && lower(type.text) != "release") {
        return {id, Status::kFail, "built as " + (type.text.empty() ? "no build type" : type.text), kRelease};
    }
    Strings switches = plugin["cuda_flags"].texts();
    switches.push_back(optimization(plugin["cxx_flags"].texts(), ""));
    bool isOptimized = !elf.commandLines.empty();
    for (const Strings& line : elf.commandLines) {
        switches.push_back(optimization(line, "-O0"));  // with no -O the compiler does not optimise
        isOptimized = isOptimized && contains(Strings{"-O2", "-O3", "-Ofast"}, switches.back());
    }
    for (const std::string flag : {"-O0", "-Og", "-G", "--device-debug"}) {
        if (contains(switches, flag))
            return {id, Status::kFail, "compiled with " + flag + ", not as Release", kRelease};
    }
    if (!type.isNull()) return {id, Status::kPass, "built as Release", ""};
    if (isOptimized) return {id, Status::kPass, "prebuilt, and optimised by its own record", ""};
    return {id, Status::kUnknown, "prebuilt, and nothing shows that it was built as Release",
            "build it from source in the recipe, or compile it with -O3 -frecord-gcc-switches"};
}

Checks checkPlugin(const Findings& found, const Json& plugin, const Json& arch) {
    const std::string &name = plugin["file"].text, id = "plugin:" + name;
    if (!found.paths.count(name)) return {{id, Status::kFail, "the library is missing", kRecopy}};
    if (plugin["sha256"].text != found.manifest.content["files"][name]["sha256"].text) {
        return {{id, Status::kFail, "this is not the library that the build audited", kRecopy}};
    }
    try {
        const Elf elf = readElf(Window::open(found.paths.at(name)));
        return {checkMachine(id, plugin, elf, arch), checkBuild("plugin-build:" + name, plugin, elf)};
    } catch (const FileError& error) {
        return {{id, Status::kUnknown, error.what(), "change its permissions"}};
    } catch (const Malformed& error) {
        return {{id, Status::kFail, std::string("it is not a Linux library: ") + error.what(), kRecopy}};
    }
}

}  // namespace

Checks checkPlugins(const Findings& found, const Target& target) {
    Json arch = found.manifest.content["target"]["arch"];
    if (!target.arch.empty()) {
        arch.type = Json::kText;
        arch.text = target.arch;
    }
    Checks checks;
    for (const Json& plugin : found.manifest.content["plugins"].items) {
        for (const Check& check : checkPlugin(found, plugin, arch)) checks.push_back(check);
    }
    return checks;
}

}  // namespace trtbuild
