#include "formats/elf.hpp"

#include "base/json.hpp"

namespace trtbuild {
namespace {

// Where a class of ELF keeps the section table's offset and entry size, and a section's offset.
struct ElfLayout {
    unsigned word, tableAt, entrySizeAt, sectionOffsetAt;
};

Window elfTable(const Window& file, std::uint64_t offset, std::uint64_t size) {
    if (sum(offset, size) > file.size()) throw Malformed("it ends too soon");
    if (size > 4 << 20) throw Malformed("one of its tables is larger than 4 MiB");
    return Window::of(file.read(offset, size));
}

std::string machineName(std::uint64_t number) {
    switch (number) {
        case 3: return "i386";
        case 21: return "ppc64";
        case 40: return "arm";
        case 62: return "x86_64";
        case 183: return "aarch64";
        case 243: return "riscv";
        default: return "ELF machine " + std::to_string(number);
    }
}

// Before version 11, GCC wrote a record for each switch, which the linker merges across source files.
std::vector<Strings> commandLinesIn(const std::string& records) {
    std::vector<Strings> lines;
    Strings loose;
    for (const std::string& record : split(records, '\0')) {
        if (startsWith(record, "-")) {
            loose.push_back(record);
        } else if (contains(record, " -")) {
            lines.push_back(split(record, ' '));
        }
    }
    if (!loose.empty()) lines.push_back(split(join(loose, " "), ' '));
    return lines;
}

}  // namespace

Elf readElf(const Window& file) {
    const Number kind = file.number(4, 1), order = file.number(5, 1);
    if (file.read(0, 4) != "\177ELF" || !(kind.is(1) || kind.is(2)) || !(order.is(1) || order.is(2))) {
        throw Malformed("it does not start as an ELF file does");
    }
    const ElfLayout layout = kind.is(1) ? ElfLayout{4, 32, 46, 16} : ElfLayout{8, 40, 58, 24};
    const auto field = [&](const Window& from, std::uint64_t at, unsigned width) {
        const Number found = from.number(at, width, order.is(2));
        if (!found.known) throw Malformed("its section table is damaged");
        return found.value;
    };
    const std::uint64_t entrySize = field(file, layout.entrySizeAt, 2), count = field(file, layout.entrySizeAt + 2, 2);
    const std::uint64_t namesIndex = field(file, layout.entrySizeAt + 4, 2);
    const Window table = elfTable(file, field(file, layout.tableAt, layout.word), entrySize * count);
    const auto sectionSize = [&](std::uint64_t index) {
        return field(table, index * entrySize + layout.sectionOffsetAt + layout.word, layout.word);
    };
    const auto section = [&](std::uint64_t index) {
        return elfTable(file, field(table, index * entrySize + layout.sectionOffsetAt, layout.word),
                        sectionSize(index));
    };
    if (count) sectionSize(count - 1);  // the table must hold its last entry
    Elf elf{machineName(field(file, 18, 2)), field(file, 16, 2) == 3, {}};
    if (namesIndex >= count) return elf;
    const Window names = section(namesIndex);
    const std::string wanted = std::string(".GCC.command.line") + '\0';
    for (std::uint64_t index = 0; index < count; ++index) {
        if (names.read(field(table, index * entrySize, 4), wanted.size()) != wanted) continue;
        elf.commandLines = commandLinesIn(section(index).read(0, UINT64_MAX));
        break;
    }
    return elf;
}

}  // namespace trtbuild
