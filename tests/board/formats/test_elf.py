import platform
import random

import pytest

import trtbuild
from support.bundles import compile_library, write
from support.plans import patched
from trtbuild.board.formats.elf import optimization, read_elf


def test_machine_and_switches_of_a_stripped_library():
    elf = read_elf(str(compile_library("lib.so", "int f;", "-O3", "-O1", "-s", "-frecord-gcc-switches")))
    assert (elf.machine, elf.is_shared_library) == (platform.machine(), True)
    assert [optimization(line.split()) for line in elf.switches] == ["-O1"]
    assert read_elf(str(compile_library("plain.so"))).switches == ()


def test_an_old_compilers_records_make_one_line():
    source = '__attribute__((used, section(".GCC.command.line"))) const char s[] = "-D X\\0a.cpp\\0-O3\\0-fPIC";'
    assert read_elf(str(compile_library("lib.so", source))).switches == ("-D X -O3 -fPIC",)


def test_damage_is_an_error_or_harmless():
    data, seeded, refused = compile_library("lib.so").read_bytes(), random.Random(1), 0
    for offset in [*range(64), *seeded.sample(range(len(data) - 1500, len(data)), 200)]:
        try:
            read_elf(str(write(patched(data, offset, b"\xff" * 4))))
        except trtbuild.Error:
            refused += 1
    assert refused > 10
    for size in (0, 5, 40, len(data) - 1):
        with pytest.raises(trtbuild.Error, match="not a Linux library"):
            read_elf(str(write(data[:size])))
