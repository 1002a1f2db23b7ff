// What a manifest says of its build: does it describe this engine, and was the model trained?
#include "verify/findings.hpp"

namespace trtbuild {
namespace {

Check checkHeader(const Json& engine, const Header& plan) {
    const std::string &flavor = engine["flavor"].text, &version = engine["version"].text;
    const std::string said = join(sorted(engine["compute_capabilities"].texts())), gpus = join(sorted(plan.gpus));
    const std::string detail = "the manifest says " + flavor + " " + version + " for " + said + ", the plan " +
                               plan.flavor + " " + (plan.version.empty() ? "unknown" : plan.version) + " for " +
                               (plan.knowsGpus ? gpus : "unknown");
    if (flavor != plan.flavor || (!plan.version.empty() && version != plan.version) ||
        (plan.knowsGpus && said != gpus)) {
        return {"header", Status::kFail, detail, kRecopy};
    }
    if (plan.version.empty() || !plan.knowsGpus) return {"header", Status::kUnknown, detail, ""};
    return {"header", Status::kPass, "the manifest describes this plan", ""};
}

Check checkWeights(bool untrained, bool allowed) {
    if (!untrained) return {"weights", Status::kPass, "the model's own", ""};
    const std::string detail = "UNTRAINED: the real weights could not be had, so this engine's answers mean nothing";
    if (allowed) return {"weights", Status::kPass, detail + " (allowed)", ""};
    return {"weights", Status::kFail, detail,
            "rebuild with the real weights; --allow-untrained, or allowUntrained, accepts it for a test"};
}

}  // namespace

Checks checkRecord(const Findings& found, bool allowUntrained) {
    const Json& manifest = found.manifest.content;
    Checks checks;
    if (found.plan.found) checks.push_back(checkHeader(manifest["engine"], found.plan));
    checks.push_back(checkWeights(manifest["untrained"].truth, allowUntrained));
    return checks;
}

}  // namespace trtbuild
