#include "run/engine.hpp"

#include <sys/utsname.h>

#include <future>

#include "run/context.hpp"

namespace trtbuild {
namespace {

Target thisMachine(const Gpu& gpu, const std::string& tensorRt) {
    utsname system{};
    uname(&system);
    Target here;
    here.flavor = kStandard;
    here.tensorrt = tensorRt;
    here.computeCapabilities = {gpu.computeCapability};
    here.arch = system.machine;
    here.os = lower(system.sysname);
    return here;
}

Error changed(const std::string& path) {
    return Error(Error::kFailed, path + " changed after it was verified", "", "open the bundle again");
}

Window readAgain(const std::string& path, const std::string& digest) {
    try {
        const Window content = Window::of(Window::open(path).read(0, UINT64_MAX));
        if (sha256(content) == digest) return content;
    } catch (const FileError&) {
    }
    throw changed(path);
}

void loadPlugins(const Findings& found) {
    // By a library's digest, as the registry takes each creator once and two bundles may hold the same library.
    static std::map<std::string, Strings> loaded;
    static std::mutex lock;
    const std::lock_guard<std::mutex> held(lock);
    for (const Json& plugin : found.manifest.content["plugins"].items) {
        const std::string &path = found.paths.at(plugin["file"].text), &digest = plugin["sha256"].text;
        if (!loaded.count(digest)) {
            readAgain(path, digest);  // starting CUDA took a while, and libraries find each other only by path
            loaded.emplace(digest, loadPluginLibrary(path));
        }
        for (const Json& creator : plugin["creators"].items) {
            const Json& version = creator["version"];
            const std::string name = creator["name"].text + " version " + (version.isNull() ? "1" : version.text);
            if (contains(loaded[digest], name)) continue;
            throw Error(Error::kFailed, path + " did not register " + name,
                        "another library in this process has that plugin, or this one is for another TensorRT",
                        "load one build of a plugin in a process, with the TensorRT that the bundle names");
        }
    }
}

int chooseDlaCore(const Json& manifest, int wanted) {
    const Json& built = manifest["engine"]["options"]["dla_core"];
    if (built.isNull() && wanted >= 0) {
        throw usageError("dlaCore is set, and the engine was not built for the DLA", "", "leave dlaCore at -1");
    }
    return wanted >= 0 || built.isNull() ? wanted : static_cast<int>(built.integer);
}

// What is wrong with the bundle itself comes before what this machine lacks.
Findings examineForLoading(const std::string& path, const Options& options) {
    Findings found = Verifier(options).examine(path, true);
    if (found.folder.empty()) {
        throw usageError(path + " is not a bundle", "", "name a bundle's own folder, artifacts/NAME/TARGET");
    }
    const Verification alone{path, found.checks, false};
    if (alone.verdict() == Status::kFail || !found.plan.found) alone.require();
    if (found.plan.flavor == kRtx) {
        throw Error(Error::kFailed, path + " cannot be loaded by this library", "it was built with TensorRT-RTX",
                    "build it for a target with standard TensorRT, or load it from Python");
    }
    return found;
}

}  // namespace

Engine::State::State(const Findings& found, const Gpu& opened, const Options& options)
    : gpu(opened),
      maps(options.mapHostMemory == Options::kIfIntegrated ? gpu.isIntegrated
                                                           : options.mapHostMemory == Options::kAlways),
      model(found.manifest.content),
      path_(found.paths.at(kEngine)),
      digest_(found.manifest.content["files"][kEngine]["sha256"].text),
      isVersionCompatible_(found.manifest.content["engine"]["version_compatible"].truth),
      dlaCore(chooseDlaCore(found.manifest.content, options.dlaCore)) {
    loadPlugins(found);
    addCopy(found.engine);
    for (auto* tensors : {&model.inputs, &model.outputs, &model.state}) {
        for (Tensor& tensor : *tensors) tensor.type = copies_.front()->type(tensor.name);
    }
}

Engine::State::~State() {
    const Current current(gpu.context);
    copies_.clear();
}

void Engine::State::addCopy(const Window& plan) {
    copies_.push_back(deserialize(plan.memory(), plan.size(), isVersionCompatible_, dlaCore));
}

std::unique_ptr<Execution> Engine::State::execution(std::size_t profile, Stream stream) {
    const std::lock_guard<std::mutex> held(lock_);
    for (const auto& copy : copies_) {
        if (auto made = copy->execution(static_cast<int>(profile), model.tensorNames, stream)) return made;
    }
    addCopy(readAgain(path_, digest_));
    return copies_.back()->execution(static_cast<int>(profile), model.tensorNames, stream);
}

Engine::Engine(const std::string& bundle, const Options& options) try {
    // Starting CUDA takes longer than both of these. A deployment may move its `current` link at any time.
    const std::string path = realPath(bundle);
    auto examining =
        std::async(std::launch::async | std::launch::deferred, examineForLoading, path, std::cref(options));
    auto opening = std::async(std::launch::async | std::launch::deferred, tensorRtVersion);
    Gpu gpu;
    try {
        gpu = Gpu::open(options.device);
    } catch (const Error&) {
        examining.get();
        throw;
    }
    const Findings found = examining.get();
    const Verification verification{bundle, judge(found, thisMachine(gpu, opening.get())), options.strict};
    verification.require();
    const Current current(gpu.context);
    state_ = std::make_shared<State>(found, gpu, options);
    state_->verification = verification;
} catch (const std::bad_alloc&) {
    throw Error(Error::kUnavailable, "there is not enough memory to load " + bundle, "",
                "free some, or use a smaller model");
}

Context Engine::context(const std::string& profile, const ContextOptions& options) const {
    if (options.inFlight < 1 || options.inFlight > 64) {
        throw usageError("inFlight is " + std::to_string(options.inFlight), "", "give a number from 1 to 64");
    }
    const Current current(state_->gpu.context);
    return Context(std::make_unique<Context::State>(state_, state_->model.profile(profile), options));
}

const Strings& Engine::profiles() const noexcept { return state_->model.profileNames; }
const Strings& Engine::labels() const noexcept { return state_->model.labels; }
const std::vector<Tensor>& Engine::inputs() const noexcept { return state_->model.inputs; }
const std::vector<Tensor>& Engine::outputs() const noexcept { return state_->model.outputs; }
const Verification& Engine::verification() const noexcept { return state_->verification; }

}  // namespace trtbuild
