"""Reads from an ELF file the CPU it is for and the compiler switches that it recorded."""

import os
import struct
from typing import BinaryIO, List, NamedTuple, Optional, Sequence, Tuple

from ..base.errors import Error
from ..base.files import open_regular

_MACHINES = {3: "i386", 21: "ppc64", 40: "arm", 62: "x86_64", 183: "aarch64", 243: "riscv"}
_SHARED_OBJECT = 3
_SWITCHES = b".GCC.command.line\0"
_LIMIT = 4 << 20
# By ELF class: the file header from byte 16 (type, machine, section table's offset, entry size, count, index of
# the names) and a section's entry (name, offset, size).
_LAYOUTS = {1: ("HH12xI10xHHH", "I12xII"), 2: ("HH20xQ10xHHH", "I20xQQ")}


class Elf(NamedTuple):
    machine: str
    is_shared_library: bool
    switches: Tuple[str, ...]  # one command line for each distinct way that a source file was compiled


def optimization(switches: Sequence[str]) -> Optional[str]:
    """The `-O` switch that counts, which is the last one."""
    return next((switch for switch in reversed(switches) if switch.startswith("-O")), None)


def read_elf(path: str) -> Elf:
    with open_regular(path) as file:
        try:
            return _read(file)
        except (ValueError, struct.error) as error:
            cause = str(error) if isinstance(error, ValueError) else "its section table is damaged"
            raise Error(f"{path} is not a Linux library", [("cause", cause)], "compile or copy it again") from error


def _read(file: BinaryIO) -> Elf:
    size = os.fstat(file.fileno()).st_size

    def read(offset: int, count: int) -> bytes:
        if offset + count > size:
            raise ValueError("it ends too soon")
        if count > _LIMIT:
            raise ValueError(f"one of its tables is larger than {_LIMIT:,} bytes")
        return os.pread(file.fileno(), count, offset)

    start = read(0, min(size, 6))
    if len(start) < 6 or start[:4] != b"\x7fELF" or start[4] not in _LAYOUTS or start[5] not in (1, 2):
        raise ValueError("it does not start as an ELF file does")
    header, entry = (struct.Struct("<>"[start[5] - 1] + layout) for layout in _LAYOUTS[start[4]])
    kind, machine, table_offset, entry_size, count, names_index = header.unpack(read(16, header.size))
    table = read(table_offset, entry_size * count)
    sections = [entry.unpack_from(table, index * entry_size) for index in range(count)]
    records: List[str] = []
    if names_index < count:
        names = read(*sections[names_index][1:])
        found = next((section for section in sections if names.startswith(_SWITCHES, section[0])), None)
        if found:
            records = [record for record in read(*found[1:]).decode(errors="replace").split("\0") if record]
    name = _MACHINES.get(machine, f"ELF machine {machine}")
    return Elf(name, kind == _SHARED_OBJECT, _command_lines(records))


def _command_lines(records: List[str]) -> Tuple[str, ...]:
    """Before version 11, GCC wrote a record for each switch, which the linker merges across source files."""
    whole = [record for record in records if " -" in record and not record.startswith("-")]
    loose = [record for record in records if record.startswith("-")]
    return tuple(whole + ([" ".join(loose)] if loose else []))
