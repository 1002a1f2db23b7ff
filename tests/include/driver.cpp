// Usage: driver MAJOR MINOR PATCH BUILD FILE...   Prints status, declared size and version for each file.
#include <trtbuild/check_plan.hpp>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <vector>

int main(int argc, char** argv) {
    const trtbuild::Version runtime{std::atoi(argv[1]), std::atoi(argv[2]), std::atoi(argv[3]), std::atoi(argv[4])};
    const char* const names[] = {"ok", "not-a-plan", "size", "damaged", "version", "unknown"};
    for (int i = 5; i < argc; ++i) {
        std::ifstream file(argv[i], std::ios::binary | std::ios::ate);
        std::vector<char> data(static_cast<std::size_t>(file.tellg()));  // no spare bytes, so the sanitizer sees all
        file.seekg(0).read(data.data(), static_cast<std::streamsize>(data.size()));
        const trtbuild::PlanCheck check = trtbuild::checkPlan(data.data(), data.size(), runtime);
        const trtbuild::Version v = check.version;
        std::cout << names[static_cast<int>(check.status)] << ' ' << check.declaredSize << ' ' << v.majorNumber << '.'
                  << v.minorNumber << '.' << v.patchNumber << '.' << v.buildNumber << ' ' << check.message() << '\n';
    }
}
