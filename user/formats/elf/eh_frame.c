#include "formats/elf/eh_frame.h"

/* DW_EH_PE_*: a format in the low bits, and what the value is relative to in the high ones. */
enum {
    POINTER_FORMAT = 0x0f,
    POINTER_BASE = 0x70,
    POINTER_PC_RELATIVE = 0x10,
};

enum {
    MAX_CIE_SIZE = 256, /* it is run for each function */
};

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & POINTER_FORMAT) {
    case 0x00:
    case 0x04:
    case 0x0c:
        return cursor_u64(cursor);
    case 0x01:
        return cursor_uleb128(cursor);
    case 0x02:
        return cursor_u16(cursor);
    case 0x03:
        return cursor_u32(cursor);
    case 0x09:
        return (uint64_t)cursor_sleb128(cursor);
    case 0x0a:
        return (uint64_t)(int16_t)cursor_u16(cursor);
    case 0x0b:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    default:
        cursor->failed = true;
        return 0;
    }
}

static bool read_augmentation(struct span letters, struct cursor data, struct cie *cie)
{
    for (size_t i = 1; i < letters.size; i++) {
        char letter = letters.data[i];
        if (letter == 'R')
            cie->pointer_encoding = cursor_u8(&data);
        else if (letter == 'P')
            read_encoded(&data, cursor_u8(&data));
        else if (letter == 'L')
            cie->lsda_encoding = cursor_u8(&data);
        else if (letter == 'S')
            cie->is_signal_frame = true;
        else if (letter != 'B' && letter != 'G')
            return false;
    }
    return !data.failed;
}

static bool read_cie(struct span section, uint64_t offset, struct cie *cie)
{
    struct cursor outer = cursor_at(section, offset);
    struct cursor cursor = cursor_over(cursor_take(&outer, cursor_u32(&outer)));
    cursor.failed = cursor.bytes.size > MAX_CIE_SIZE;
    uint32_t id = cursor_u32(&cursor);
    uint8_t version = cursor_u8(&cursor);
    struct span letters = cursor_string(&cursor);
    *cie = (struct cie){.has_augmentation_data = span_starts_with(letters, "z")};
    if (id != 0 || (version != 1 && version != 3) || (letters.size && !cie->has_augmentation_data))
        return false;
    cie->code_alignment = cursor_uleb128(&cursor);
    cie->data_alignment = cursor_sleb128(&cursor);
    cie->return_register = version == 1 ? cursor_u8(&cursor) : cursor_uleb128(&cursor);
    struct span data =
        cursor_take(&cursor, cie->has_augmentation_data ? cursor_uleb128(&cursor) : 0);
    cie->instructions = cursor_rest(&cursor);
    return !cursor.failed && read_augmentation(letters, cursor_over(data), cie);
}

struct eh_frame_reader eh_frame_read(struct elf_section section)
{
    return (struct eh_frame_reader){
        .section = section, .records = cursor_over(section.bytes), .cie_offset = UINT64_MAX};
}

static bool read_fde(struct eh_frame_reader *reader, struct cursor record, uint64_t offset,
                     struct fde *fde)
{
    uint32_t cie_distance = cursor_u32(&record);
    if (cie_distance == 0 || cie_distance > offset)
        return false;
    if (offset - cie_distance != reader->cie_offset) {
        bool is_read = read_cie(reader->section.bytes, offset - cie_distance, &reader->cie);
        reader->cie_offset = is_read ? offset - cie_distance : UINT64_MAX;
        if (!is_read)
            return false;
    }
    uint8_t encoding = reader->cie.pointer_encoding, base = encoding & POINTER_BASE;
    fde->start = base == POINTER_PC_RELATIVE ? reader->section.address + offset + record.at : 0;
    fde->start += read_encoded(&record, encoding);
    fde->size = read_encoded(&record, encoding);
    uint64_t data_size = reader->cie.has_augmentation_data ? cursor_uleb128(&record) : 0;
    uint64_t data_address = reader->section.address + offset + record.at;
    struct cursor data = cursor_over(cursor_take(&record, data_size));
    uint64_t distance = read_encoded(&data, reader->cie.lsda_encoding);
    bool is_relative = (reader->cie.lsda_encoding & POINTER_BASE) == POINTER_PC_RELATIVE;
    fde->lsda = distance && is_relative ? data_address + distance : distance;
    fde->instructions = cursor_rest(&record);
    fde->cie = reader->cie;
    return !record.failed && (base == 0 || base == POINTER_PC_RELATIVE) && fde->start && fde->size;
}

bool eh_frame_next(struct eh_frame_reader *reader, struct fde *fde)
{
    while (cursor_left(&reader->records)) {
        uint32_t size = cursor_u32(&reader->records);
        uint64_t offset = reader->records.at;
        if (read_fde(reader, cursor_over(cursor_take(&reader->records, size)), offset, fde))
            return true;
    }
    return false;
}
