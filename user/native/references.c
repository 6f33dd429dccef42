#include "native/references.h"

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
    }
}

static uint64_t sign_extended(uint32_t value, unsigned bits)
{
    uint64_t sign = (uint64_t)1 << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* An address is built in a register: adrp for its page, then an add or a load's own offset. */
static void visit_arm64(struct span code, uint64_t address, reference_visitor *visit, void *context)
{
    uint64_t held[32] = {0};
    for (struct cursor cursor = cursor_over(code); cursor_left(&cursor) >= 4; address += 4) {
        uint32_t word = cursor_u32(&cursor), offset = word >> 10 & 0xfff;
        uint64_t base = held[word >> 5 & 31], *result = &held[word & 31];
        if ((word & 0x9f000000) == 0x90000000) { /* adrp */
            *result = address - address % 4096 +
                      (sign_extended((word >> 5) << 2 | (word >> 29 & 3), 21) << 12);
        } else if ((word & 0x9f000000) == 0x10000000) { /* adr */
            *result = address + sign_extended((word >> 5) << 2 | (word >> 29 & 3), 21);
            visit(*result, REFERENCE_DATA, context);
        } else if ((word & 0xffc00000) == 0x91000000) { /* add */
            *result = base ? base + offset : 0;
            visit(*result, REFERENCE_DATA, context);
        } else if ((word & 0xbfc00000) == 0xb9400000) { /* ldr, of 4 or 8 bytes */
            *result = 0;
            visit(base ? base + ((uint64_t)offset << (word >> 30)) : 0, REFERENCE_DATA, context);
        } else if ((word & 0xfc000000) == 0x94000000) { /* bl */
            visit(address + sign_extended(word, 26) * 4, REFERENCE_CALL, context);
        }
    }
}

void references_visit(const struct elf_image *image, const struct fde *function,
                      reference_visitor *visit, void *context)
{
    struct span code = span_head(elf_image_from(image, function->start), function->size);
    (image->machine == EM_AARCH64 ? visit_arm64 : visit_x86)(code, function->start, visit, context);
}
