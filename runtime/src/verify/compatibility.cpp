// NVIDIA's rules on where a plan loads: product, version, GPU and platform.
#include "verify/findings.hpp"

namespace trtbuild {
namespace {

constexpr char kRebuild[] =
    "rebuild it with the target's TensorRT, for the target's GPU: build-engine RECIPE --target T";
constexpr char kProbe[] = "run `build-engine probe -o target.json` on the target, and give that file";
constexpr char kUnreadable[] = "if the file is whole, upgrade build-engine, or try it with `verify --load`";

std::string product(const std::string& flavor) { return flavor == kRtx ? "TensorRT-RTX" : "TensorRT"; }

std::string platformName(const std::string& os, const std::string& arch) {
    return os + (os.empty() || arch.empty() ? "" : "-") + arch;
}

bool anyBelow(const Strings& gpus, long generation) {
    for (const std::string& gpu : gpus) {
        if (parts(gpu)[0] < generation) return true;
    }
    return false;
}

Strings without(const Strings& items, const Strings& others) {
    Strings left;
    for (const std::string& item : items) {
        if (!contains(others, item)) left.push_back(item);
    }
    return left;
}

Check outcome(const char* id, Status status, const std::string& detail) {
    return {id, status, detail, status == Status::kPass ? "" : kRebuild};
}

struct Rules {
    const Header& plan;
    const Json& manifest;  // null for a bare plan
    const Target& target;

    const std::string& hardwareCompatibility() const { return manifest["engine"]["hardware_compatibility"].text; }

    bool isBoardFamily() const { return target.family == "drive" || target.family == "jetson"; }

    // A gap in a whole target leaves the answer open. Loose values ask only what they state.
    Check notStated(const char* id, const std::string& actual) const {
        if (target.flavor.empty()) return {id, Status::kSkipped, actual + "; no target to compare with", kProbe};
        return {id, Status::kUnknown, "the plan has " + actual + ", and the target does not state its own", kProbe};
    }

    Check flavor() const {
        if (plan.flavor == target.flavor) return outcome("flavor", Status::kPass, product(plan.flavor));
        const std::string both = "built with " + product(plan.flavor) + ", the target has " + product(target.flavor);
        return outcome("flavor", Status::kFail, both + ", which is another product");
    }

    // Why even a version-compatible plan would not load.
    std::string forwardObstacle() const {
        const Parts built = parts(plan.version), wanted = parts(target.tensorrt);
        if (plan.flavor == kRtx || target.family == "drive" || built < Parts{8, 6}) {
            return "version compatibility needs standard TensorRT 8.6 or later, and not DRIVE";
        }
        if (wanted < built) return "a version-compatible plan loads only in a later TensorRT";
        const bool reaches = built[0] == wanted[0] || wanted[0] == 10 || (built[0] == 10 && wanted[0] == 11);
        if (!reaches) return "version compatibility does not reach that far";
        return anyBelow(plan.gpus, 7) ? "version compatibility needs a Volta or later GPU" : "";
    }

    Check version() const {
        const std::string &built = plan.version, &wanted = target.tensorrt;
        if (built.empty()) return {"version", Status::kUnknown, "the plan's version cannot be read", kUnreadable};
        if (wanted.empty()) return notStated("version", built);
        const auto result = [&](Status status, const std::string& remark) {
            const std::string both = "built with " + product(plan.flavor) + " " + built + ", the target has " + wanted;
            return outcome("version", status, remark.empty() ? both : both + "; " + remark);
        };
        const bool isCompatible = manifest["engine"]["version_compatible"].truth;
        if (isCompatible && target.family == "drive") {
            return result(Status::kFail, "DRIVE does not support version-compatible plans");
        }
        if (agree(built, wanted)) {
            if (parts(wanted).size() == 4) return result(Status::kPass, "");
            return result(Status::kUnknown, "all four parts have to match, and the target's build number is not known");
        }
        const std::string obstacle = forwardObstacle();
        if (isCompatible) {
            if (!obstacle.empty()) return result(Status::kFail, obstacle);
            const bool isDisputed = parts(built)[0] == 9 && parts(wanted)[0] == 10;
            if (isDisputed) return result(Status::kUnknown, "NVIDIA's documents disagree on whether that works");
            return result(Status::kPass, "the plan is version-compatible");
        }
        if (manifest.isNull() && obstacle.empty() && !without(plan.sections, {"NGNE", "THGW"}).empty()) {
            return result(Status::kUnknown, "it loads only if it was built version-compatible");
        }
        return result(Status::kFail, "");
    }

    Check gpu() const {
        if (!plan.knowsGpus) return {"gpu", Status::kUnknown, "the plan's GPU cannot be read", kUnreadable};
        if (plan.gpus.empty()) return outcome("gpu", Status::kFail, "its GPU mask is empty, so it loads nowhere");
        const Strings& wanted = target.computeCapabilities;
        if (wanted.empty()) return notStated("gpu", join(plan.gpus));
        const auto result = [&](Status status, const std::string& remark) {
            const std::string both = "built for " + join(plan.gpus) + ", the target is " + join(wanted);
            return outcome("gpu", status, remark.empty() ? both : both + "; " + remark);
        };
        const Strings others = without(wanted, plan.gpus);
        if (plan.flavor == kRtx) {
            const bool covers = without(others, without(target.unlistedGpus, rtxGpus())).empty();
            return result(covers ? Status::kPass : Status::kFail, "");
        }
        const bool isBoard =
            isBoardFamily() || without(wanted, {"5.3", "6.2", "7.2", "8.7", "10.1", "11.0"}).size() < wanted.size();
        const bool isStated = !hardwareCompatibility().empty(), isMarked = plan.hasHardwareLevel;
        if (isBoard && (isStated || isMarked)) {
            return result(isStated ? Status::kFail : Status::kUnknown,
                          "it is marked hardware-compatible, which DRIVE OS and JetPack do not support");
        }
        if (others.empty()) return result(Status::kPass, "");
        if (hardwareCompatibility() != "ampere_plus" && !(isMarked && manifest.isNull()))
            return result(Status::kFail, "");
        if (anyBelow(wanted, 8) || anyBelow(plan.gpus, 8)) {
            return result(Status::kFail, "hardware compatibility reaches only from Ampere (8.0) on");
        }
        if (isStated && isMarked) return result(Status::kPass, "the plan is hardware-compatible (ampere_plus)");
        return result(Status::kUnknown, "it loads only if it is hardware-compatible");
    }

    // The tags were seen on plans from discrete GPUs, from Jetson Orin and from TensorRT-RTX.
    Check platform() const {
        const std::string &os = manifest["environment"]["os"].text, &arch = manifest["environment"]["arch"].text;
        const std::string &tag = plan.platformTag, wanted = platformName(target.os, target.arch);
        if (plan.flavor == kRtx && (target.os == "qnx" || isBoardFamily())) {
            return outcome("platform", Status::kFail, "TensorRT-RTX does not run on QNX, DRIVE or Jetson");
        }
        if (plan.flavor == kRtx && tag == "vtrt") return outcome("platform", Status::kPass, "it is not tied to one");
        if (wanted.empty()) return {"platform", Status::kSkipped, "the target does not state its platform", kProbe};
        std::string built = platformName(os, arch);
        if (built.empty() && plan.flavor == kStandard) {
            built = tag == "rtrt" ? "linux-x86_64" : tag == "utrt" ? "linux-aarch64" : "";
        }
        if (built.empty()) {
            return {"platform", tag.empty() ? Status::kSkipped : Status::kUnknown,
                    "this plan records no platform that is known", "verify its bundle"};
        }
        const bool suits = without(split(wanted, '-'), split(built, '-')).empty();
        const Status status = suits ? Status::kPass : os.empty() || arch.empty() ? Status::kUnknown : Status::kFail;
        return outcome("platform", status, "built on " + built + ", the target is " + wanted);
    }

    // Every Orin has the same name, so the multiprocessors are counted too.
    std::string modelDifference() const {
        const std::string& name = manifest["environment"]["gpu"].text;
        const std::int64_t count = manifest["environment"]["multiprocessors"].integer;
        if (!name.empty() && !target.gpu.empty() && name != target.gpu) {
            return "built on " + name + ", the target has " + target.gpu;
        }
        const int stated = target.multiprocessors, most = target.mostMultiprocessors;
        if (!count || (stated ? count == stated : !most || count <= most)) return "";
        const std::string has = stated ? std::to_string(stated) : "at most " + std::to_string(most);
        return "built on " + std::to_string(count) + " multiprocessors, the target has " + has;
    }

    bool hasSeveralInstallations() const {
        for (const std::string& first : target.installedVersions) {
            for (const std::string& second : target.installedVersions) {
                if (!agree(first, second)) return true;
            }
        }
        return false;
    }
};

}  // namespace

Checks checkCompatibility(const Header& plan, const Json& manifest, const Target& target) {
    const Rules rules{plan, manifest, target};
    Checks checks;
    if (!target.flavor.empty()) checks.push_back(rules.flavor());
    checks.push_back(rules.version());
    if (rules.hasSeveralInstallations()) {
        checks.push_back({"installations", Status::kUnknown,
                          "the target has TensorRT " + join(target.installedVersions),
                          "remove one, or state the version that your program loads"});
    }
    checks.push_back(rules.gpu());
    const bool isTiedToModel = plan.flavor != kRtx && rules.hardwareCompatibility().empty();
    const std::string difference = rules.modelDifference();
    if (checks.back().status == Status::kPass && isTiedToModel && !difference.empty()) {
        checks.push_back(outcome("gpu-model", Status::kUnknown, difference + "; NVIDIA warns of errors or deadlock"));
    }
    if (target.flavor == plan.flavor) checks.push_back(rules.platform());
    return checks;
}

}  // namespace trtbuild
