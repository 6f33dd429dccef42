"""Small inputs that ask a parser for work or memory out of all proportion, by fuzz target."""

import synthetic_profiles
from crafted import JITDUMP_HEADER, elf, jitdump_load, padded, pe, u16, u32, u64, with_embedded_pdb
from synthetic_profiles import field, message

CASES = {}
TEXT = 1 << 28


def case(*targets):
    def register(make):
        CASES.update({f"{target}-{make.__name__}": (target, make) for target in targets})
        return make

    return register


def eh_frame(functions, common=b""):
    records = [u32(9 + len(common), 0) + b"\1\0\1\x78\x10" + common]
    for index, (start, size) in enumerate(functions):
        records.append(u32(20, len(records[0]) + 24 * index + 4) + u64(start, size))
    return b"".join(records)


def symbols(count):
    return (u32(1) + u16(0x12, 1) + u64(TEXT, 1)) * count


@case("probes", "gc_heap", "mono_file", "entry_points")
def overlapping_functions():
    frames = eh_frame((TEXT + i, 2**17 - i) for i in range(10_000))
    return elf({".text": (TEXT, bytes(2**17)), ".eh_frame": frames, "__tracepoints": bytes(8)})


@case("eh_frame")
def long_common_instructions():
    return elf({".eh_frame": eh_frame(((TEXT + i, 1) for i in range(10_000)), bytes(100_000))})


@case("derived_rows")
def guesses_that_fail_far_away():
    """Each piece jumps to one long way, whose return finds the stack wrong."""
    pieces = b"".join(b"\xe9" + u32(5 * left) for left in reversed(range(20_000)))
    return elf({".text": (TEXT, pieces + b"\x99" * 20_000 + b"\x53\xc3")})


@case("derived_rows")
def returns_that_are_found_one_by_one():
    return elf({".text": (TEXT, b"\x90\xc3" + b"\xeb\xfc" * 30_000)})


@case("gc_heap")
def many_segments():
    return elf({".rela.dyn": u64(8, 8, 8) * 30_000}, spare_segments=60_000)


@case("probes", "gc_heap", "entry_points")
def packed_relocations_of_more_words_than_the_file_has():
    parts = {".data": (TEXT, u64(TEXT) * 64), "__tracepoints": (8, bytes(8))}
    return elf({**parts, ".relr.dyn": u64(TEXT, 2**64 - 1) * 2**15})


@case("elf", "mono_aot", "coreclr_file")
def symbols_without_an_end():
    return elf({".dynsym": symbols(30_000), ".dynstr": b"a" * 2**23})


@case("elf")
def symbols_with_one_long_name():
    return elf({".symtab": symbols(10_000), ".strtab": b"a" * 2**18 + b"\0"})


@case("mono_aot")
def table_of_methods_without_an_end():
    names = b"\0mono_aot_file_info\0method_addresses\0"
    exported, table = symbols(1), u32(20) + symbols(1)[4:]
    parts = {".dynsym": exported, ".dynstr": names, ".symtab": table, ".strtab": names}
    return elf({**parts, ".text": (TEXT, bytes(15 << 20))})


@case("probes")
def tracepoints_without_an_end():
    parts = {"__tracepoints": (8, bytes(8)), "__tracepoints_strings": b"a" * 2**23}
    return elf({**parts, ".rela.dyn": u64(8, 8, 0) * 30_000})


@case("entry_points")
def classes_that_share_one_endless_list():
    names, table, count = 0x1000, 0x10000, 10_000
    rows = [(table + 24 * i + 16, names) for i in range(300)]
    classes = table + 24 * 300
    for at in range(classes, classes + 24 * count, 24):
        rows += [(at, names), (at + 8, names), (at + 16, table)]
    parts = {".rodata": (names, b"System\0"), ".data": (table, bytes(24 * (300 + count)))}
    return elf({**parts, ".rela.dyn": b"".join(u64(at, 8, to) for at, to in rows)})


@case("pe")
def embedded_pdb_that_claims_to_be_large():
    return with_embedded_pdb(b"BSJB", size=2**32 - 1)


def varint(value):
    """The native format's longest form."""
    return b"\x0f" + u32(value)


def hash_table(count, shared):
    """Every entry leads to the same data."""
    entries = b"".join(b"\0" + varint(6 * (count - i) - 1) for i in range(count))
    return b"\2" + u32(8, 8 + len(entries)) + entries + shared


def metadata(tables, strings=b"\0A\0", blobs=b"\0"):
    """Tables are lists of rows, by number."""
    stream = bytes(8) + u64(sum(1 << number for number in tables), 0)
    stream += u32(*map(len, tables.values())) + b"".join(map(b"".join, tables.values()))
    heaps, headers, at = {b"#~": stream, b"#Strings": strings, b"#Blob": blobs}, b"", 68
    for name, heap in heaps.items():
        headers += u32(at, len(heap)) + padded(name + b"\0", 4)
        at += len(heap)
    return b"BSJB" + bytes(12) + u16(0, 3) + headers + b"".join(heaps.values())


def ready_to_run(sections, prefix=b""):
    """The prefix lies at RVA 0x1048."""
    header_at = 72 + len(prefix)
    at, rows = header_at + 16 + 12 * (len(sections) + 1), b""
    sections = {102: u32(0x1000, 0x1001, 0), **sections}
    for kind, data in sections.items():
        rows += u32(kind, 0x1000 + at, len(data))
        at += len(data)
    header = b"RTR\0" + u16(9, 0) + u32(0, len(sections)) + rows
    body = bytes(64) + u32(0x1000 + header_at, 0) + prefix + header + b"".join(sections.values())
    return pe(body, {14: (0, 72)})


@case("ready_to_run")
def components_that_share_their_methods():
    entries = varint(16 * 500 << 2) + bytes(500)
    prefix = u32(0, 1, 103, 0x1048 + 20, len(entries)) + entries
    manifest = metadata({0x23: [bytes(20)] * 500})
    return ready_to_run({112: manifest, 115: u32(0, 0, 0x1048, 20) * 500}, prefix)


@case("ready_to_run")
def instances_that_share_a_long_signature():
    array = b"\x14\x08\1" + (0xC0000000 + 100_000).to_bytes(4, "big") + bytes(100_001)
    return ready_to_run({109: hash_table(20_000, b"\x40" + array + b"\1\0")})


def blob(data):
    return (0xC0000000 + len(data)).to_bytes(4, "big") + data


def one_method(signature, type_spec=b"\x08", outer=0):
    tables = {
        2: [u32(0) + u16(1, 0, 0, 1, 1)],
        6: [u32(0) + u16(0, 0, 1, 1, 1)],
        0x1B: [u16(1 + len(blob(signature)))],
        0x29: [u16(1, outer)] * (outer > 0),
    }
    return metadata(tables, blobs=b"\0" + blob(signature) + blob(type_spec))


@case("metadata")
def type_nested_in_itself():
    return one_method(b"\0\0\1", outer=1)


@case("metadata")
def type_that_is_its_own_arguments():
    return one_method(b"\0\1\1\x12\6", b"\x15\x08\x7f" + b"\x12\6" * 127)


@case("metadata")
def type_with_endless_modifiers():
    generic = b"\x15\x08\x7f" + b"\x12\6" * 127
    return one_method(b"\0\x0f\1" + generic * 15, b"\x45" * 2**20 + b"\x08")


@case("names")
def arguments_used_over_and_over():
    uses = b"B<" + b",".join([b"!0"] * 250) + b">"
    return b"A`1[" + b"a" * 30_000 + b"]::M(" + b",".join([uses] * 40) + b")"


@case("names")
def deep_nesting():
    return b"A::M(" + b"B<" * 30_000 + b")"


def native_aot(records, types=b"", invokes=b"", traces=b"", count=1):
    """Records start at offset 8 of the metadata."""
    tables = {301: types, 306: invokes, 308: u32(8) * count, 327: u32(1) + traces}
    tables[313] = u32(0xDEADDFFD, 0) + records
    rows = b"".join(u64(id, id << 24, (id << 24) + len(data)) for id, data in tables.items())
    sections = {f"table{id}": (id << 24, data) for id, data in tables.items()}
    sections["header"] = 4096, b"RTR\0" + u16(16, 0) + u32(0) + u16(len(tables), 24) + rows
    sections["__modules"] = 8, u64(4096)
    sections["__managedcode"] = (327 << 24) - 16, bytes(16)
    return elf({**sections, ".eh_frame": eh_frame([((327 << 24) - 16, 16)])})


def handle(kind, offset):
    return varint(offset << 7 | kind)


def with_one_method(records, owner, signature):
    trace = b"\7" + u32(owner[0] << 25 | owner[1]) + varint(8) + varint(signature)
    return native_aot(records, traces=trace + u32(-20 - len(trace)))


@case("native_aot")
def variables_for_a_long_argument():
    name = varint(2000) + b"a" * 2000
    instance = handle(0x1A, 8) + varint(250) + handle(0x1A, 8) * 250
    owner_at = 8 + len(name) + len(instance)
    owner = handle(0x1A, 8) + varint(1) + handle(0x3C, 8 + len(name))
    uses_at = owner_at + len(owner) + 1
    uses = handle(0x1A, 8) + varint(250) + handle(0x3F, uses_at - 1) * 250
    signature = b"\0\0" + handle(0x1A, 8) + varint(12) + handle(0x3C, uses_at) * 12
    records = name + instance + owner + b"\0" + uses + signature
    return with_one_method(records, (0x3C, owner_at), uses_at + len(uses))


def definition(methods):
    """Its name is the string at offset 8, and its namespace the record at 10."""
    head = b"\0\0" + varint(10) + varint(8) + bytes(4)
    return head + varint(methods) + b"\2" * methods + b"\0\0\0\2\0"


NAME_AND_NAMESPACE = b"\2A" + handle(0x38, 4) + b"\0"


@case("native_aot")
def definition_with_endless_methods():
    records = NAME_AND_NAMESPACE + definition(200_000)
    instance_at = 8 + len(records)
    records += handle(0x3A, 16) + varint(250) + handle(0x3A, 16) * 250
    signature = b"\0\0" + handle(0x3A, 16) + varint(7) + handle(0x3C, instance_at) * 7
    return with_one_method(records + signature, (0x3A, 16), 8 + len(records))


@case("native_aot")
def types_that_share_a_definition():
    count = 5000
    entries = b"".join(b"\0" + varint(6 * (count - i) - 1 + 10 * i) for i in range(count))
    types = b"".join(varint(i) + varint(0x3A << 25 | 16) for i in range(count))
    table = b"\2" + u32(8, 8 + len(entries)) + entries + types
    return native_aot(NAME_AND_NAMESPACE + definition(60_000), types=table, count=count)


@case("native_aot")
def entries_that_share_a_method():
    types = hash_table(1, varint(0) + varint(0x3A << 25 | 16))
    method = b"\0\0\0\0" + varint(100_000) + bytes(100_000)
    invokes = hash_table(5000, varint(0x20) + varint(8) + b"\0\0")
    return native_aot(method, types=types, invokes=invokes)


@case("jitdump")
def time_that_runs_backwards():
    return JITDUMP_HEADER + b"".join(jitdump_load(4096, 1, -i, b"a") for i in range(1, 10_000))


def profile_with(name, *fields):
    return synthetic_profiles.MadeUp(["a/b"]).plain() + field(6, name) + b"".join(fields)


@case("pprof")
def functions_that_share_a_long_name():
    return profile_with(b"a" * 2**18, *(field(5, message(i, 0, 3)) for i in range(1, 10_000)))


@case("pprof")
def locations_that_share_a_long_file():
    locations = (field(4, message(i, 1)) for i in range(1, 10_000))
    return profile_with(b"a" * 2**18, field(3, message(1, 0, 0, 0, 3)), *locations)


@case("pprof")
def symbol_that_doubles_as_it_is_demangled():
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    name = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)
    return profile_with(name.encode(), field(5, message(1, 0, 3)))


def memory(header, pieces):
    parts = (u64(address, len(data)) + padded(data, 8) for address, data in pieces.items())
    return u64(len(header)) + header + b"".join(parts)


@case("mono_memory")
def class_nested_in_itself():
    kind = bytes(48) + u64(4096, 0, 8192, 8192) + bytes(96) + u64(4096, 0x12 << 16)
    return memory(u64(64, 0, 0, 0, 0), {64: u64(4096), 4096: kind, 8192: padded(b"A", 64)})
