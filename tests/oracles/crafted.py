"""Writes binary files from their parts, sharing no code with dotprof."""

import struct
import zlib

X86_64 = 62
BUNDLE_MARKER = bytes.fromhex("8b1202b96a612038727b930214d7a03213f5b9e6efae3318ee3b2dce24b36aae")


def u16(*values):
    return b"".join(struct.pack("<H", value % 2**16) for value in values)


def u32(*values):
    return b"".join(struct.pack("<I", value % 2**32) for value in values)


def u64(*values):
    return b"".join(struct.pack("<Q", value % 2**64) for value in values)


def padded(data, unit):
    return data + bytes(-len(data) % unit)


def elf(sections, machine=X86_64, spare_segments=0, spare_sections=0):
    """A section is bytes, or an address and bytes; those get a segment each, after the spares."""
    names = b"\0".join(name.encode() for name in ["", *sections, ".shstrtab", ""])
    loaded = sum(isinstance(section, tuple) for section in sections.values()) + spare_segments
    start = 64 + 56 * loaded
    segments = (u32(1, 4) + u64(0, 0, 0, 0, 0, 1)) * spare_segments
    headers, body = bytes(64) * (1 + spare_sections), b""
    for name, section in {**sections, ".shstrtab": names}.items():
        address, data = section if isinstance(section, tuple) else (0, section)
        offset = start + len(body)
        if isinstance(section, tuple):
            segments += u32(1, 7) + u64(offset, address, address, len(data), len(data), 1)
        headers += u32(names.index(f"\0{name}\0".encode()) + 1, 1)
        headers += u64(2, address, offset, len(data), 0, 1, 0)
        body += padded(data, 8)
    count = len(headers) // 64
    header = b"\x7fELF\2\1\1" + bytes(9) + u16(3, machine) + u32(1) + u64(0, 64, start + len(body))
    return header + u32(0) + u16(64, 56, loaded, 64, count, count - 1) + segments + body + headers


def sections_of(file):
    """As `elf` takes them."""
    table, count, names = struct.unpack_from("<Q12xHH", file, 40)
    rows = [struct.unpack_from("<II8xQQQ", file, table + 64 * i) for i in range(count)]
    return {
        file[rows[names][3] + name :].partition(b"\0")[0].decode(): (address, file[at : at + size])
        for name, kind, address, at, size in rows[1:]
        if kind != 8
    }


def bundle(files, version=6):
    def host(table):
        return elf({".data": (0x1000, u64(table) + BUNDLE_MARKER)})

    start, body, rows = len(host(0)), b"", b""
    for name, data in files.items():
        rows += u64(start + len(body), len(data)) + u64(0) * (version >= 6)
        rows += bytes([1, len(name)]) + name.encode()
        body += data
    table = u32(version, 0, len(files)) + b"\2id" + bytes(40 * (version >= 2)) + rows
    return host(start + len(body)) + body + table


JITDUMP_HEADER = u32(0x4A695444, 1, 40, X86_64, 0, 1) + u64(0, 0)


def jitdump_load(start, size, time, name):
    return u32(0, 57 + len(name)) + u64(time, 0, start, start, size, 0) + name + b"\0"


def jitdump_move(old, new, size, time):
    return u32(1, 64) + u64(time, 0, new, old, new, size, 0)


def pe(body, directories):
    """Its one section is at RVA 0x1000. A directory is an offset in the body, and a size."""
    table = [directories.get(index, (-0x1000, 0)) for index in range(16)]
    optional = u16(0x20B) + bytes(110) + b"".join(u32(0x1000 + at, size) for at, size in table)
    coff = b"PE\0\0" + u16(0x8664, 1) + bytes(12) + u16(len(optional), 0)
    section = bytes(8) + u32(len(body), 0x1000, len(body), 512) + bytes(16)
    return padded(b"MZ" + bytes(58) + u32(64) + coff + optional + section, 512) + body


def with_embedded_pdb(pdb, size=None):
    data = b"MPDB" + u32(size or len(pdb)) + zlib.compress(pdb)[2:-4]
    return pe(u32(0, 0, 0, 17, len(data), 0x1000 + 28, 0) + data, {6: (0, 28)})
