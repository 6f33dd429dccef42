#include "formats/machine_code/references.h"

#include "formats/machine_code/arm64_addresses.h"

enum {
    MOST_ADDED = 256, /* to an operand, by visit_x86 */
};

typedef uint32_t lanes __attribute__((vector_size(16)));

/* Of "lea rax, [x]; mov eax, [rax + offset]", given the first's operand; or 0. */
static uint64_t field_offset(struct span code, size_t at)
{
    bool is_lea_rax = span_uint(code, at - 2, 3) == 0x058d48;
    return is_lea_rax && span_uint(code, at + 5, 2) == 0x408b ? span_uint(code, at + 7, 1) : 0;
}

static void visit_x86(struct span code, uint64_t address, reference_visitor *visit, void *context)
{
    for (size_t at = 0; at + 5 <= code.size; at++) {
        uint8_t byte = (uint8_t)code.data[at];
        bool is_call = byte == 0xe8, is_relative_operand = (byte & 0xc7) == 0x05;
        if (!is_call && !is_relative_operand)
            continue;
        uint64_t target = address + at + 5 + (uint64_t)(int32_t)span_uint(code, at + 1, 4);
        /* In "cmp dword [x], 0" a one-byte immediate follows the operand. */
        bool has_immediate = !is_call && span_uint(code, at - 1, 1) == 0x83;
        visit(target + has_immediate, is_call ? REFERENCE_CALL : REFERENCE_DATA, context);
        if (field_offset(code, at))
            visit(target + field_offset(code, at), REFERENCE_DATA, context);
    }
}

static void visit_arm64(struct span code, uint64_t address, reference_visitor *visit, void *context)
{
    struct arm64_addresses addresses = {0};
    for (struct cursor cursor = cursor_over(code); cursor_left(&cursor) >= 4; address += 4) {
        uint32_t word = cursor_u32(&cursor);
        uint64_t target = arm64_addresses_step(&addresses, word, address);
        if (target)
            visit(target, REFERENCE_DATA, context);
        else if ((word & 0xfc000000) == 0x94000000) /* bl */
            visit(address + sign_extended(word, 26) * 4, REFERENCE_CALL, context);
    }
}

void references_visit(const struct elf_image *image, const struct fde *function,
                      reference_visitor *visit, void *context)
{
    struct span code = span_head(elf_image_from(image, function->start), function->size);
    (image->machine == EM_AARCH64 ? visit_arm64 : visit_x86)(code, function->start, visit, context);
}

/* Takes the four bytes at each offset for an operand, and tests sixteen offsets at a time. */
bool references_may_reach(const struct elf_image *image, const struct fde *function, uint64_t first,
                          uint64_t count)
{
    struct span code = elf_image_from(image, function->start);
    if (image->machine == EM_AARCH64 || count > INT32_MAX)
        return true;
    lanes ends = (lanes){4, 8, 12, 16} + (uint32_t)(function->start - first + MOST_ADDED);
    lanes hits = {0};
    for (uint64_t at = 0; at < function->size; at += sizeof(lanes), ends += sizeof(lanes)) {
        struct span block = span_slice(code, at, sizeof(lanes) + 3);
        if (!block.size)
            return true;
#pragma GCC unroll 4
        for (uint32_t shift = 0; shift < 4; shift++) {
            lanes operands;
            memcpy(&operands, block.data + shift, sizeof(operands));
            hits |= (lanes)(operands + ends + shift < (uint32_t)count + MOST_ADDED);
        }
    }
    return hits[0] | hits[1] | hits[2] | hits[3];
}
