#include "formats/machine_code/constant_calls.h"

#include "formats/machine_code/arm64_addresses.h"
#include "formats/machine_code/instruction.h"

enum {
    X86_RSI = 6,
    X86_RDI = 7,
    ARM64_ZERO = 31,
};

struct registers {
    uint64_t values[32];
    struct arm64_addresses addresses;
    const struct elf_pointers *pointers;
};

static void forget(struct registers *registers)
{
    memset(registers->values, 0xff, sizeof(registers->values));
}

static uint64_t pointer_at(const struct registers *registers, uint64_t place)
{
    uint64_t target = elf_pointers_at(registers->pointers, place);
    return target ? target : NO_CONSTANT;
}

/* False for an instruction that may change any register. `next` is the address after it. */
static bool step_x86(struct registers *registers, struct span code, uint64_t next)
{
    uint64_t *values = registers->values;
    uint64_t start = span_uint(code, 0, code.size < 3 ? code.size : 3);
    unsigned first = (start >> 19 & 7) | (start & 4) << 1;
    unsigned second = (start >> 16 & 7) | (start & 1) << 3;
    uint64_t operand = next + sign_extended((uint32_t)span_uint(code, 3, 4), 32);
    if ((start & 0xc7fffb) == 0x058d48) /* lea r64, [x] */
        values[first] = operand;
    else if ((start & 0xc7fffb) == 0x058b48) /* mov r64, [x] */
        values[first] = pointer_at(registers, operand);
    else if ((start & 0xc0fffa) == 0xc08948) /* mov r64, r64 */
        values[second] = values[first];
    else if ((start & 0xf8) == 0xb8) /* mov r32, constant */
        values[start & 7] = span_uint(code, 1, 4);
    else if ((start & 0xc0ff) == 0xc031 && (start >> 8 & 7) == (start >> 11 & 7)) /* xor */
        values[start >> 8 & 7] = 0;
    else
        return false;
    return true;
}

static bool step_arm64(struct registers *registers, uint32_t word, uint64_t place)
{
    uint64_t *result = &registers->values[word & 31];
    uint64_t address = arm64_addresses_step(&registers->addresses, word, place);
    unsigned source = word >> 16 & 31;
    if ((word & 0x1f000000) == 0x10000000 || (word & 0xffc00000) == 0x91000000) /* adr, add */
        *result = address ? address : NO_CONSTANT;
    else if ((word & 0xffc00000) == 0xf9400000) /* ldr, from the global offset table */
        *result = pointer_at(registers, address);
    else if ((word & 0x7fe00000) == 0x52800000) /* mov, constant */
        *result = word >> 5 & 0xffff;
    else if ((word & 0x7fe0ffe0) == 0x2a0003e0) /* mov, register */
        *result = source == ARM64_ZERO ? 0 : registers->values[source];
    else
        return (word & 0xffc003e0) == 0xa94003e0; /* ldp from the stack, in an epilogue */
    return true;
}

void constant_calls_visit(const struct elf_image *image, const struct elf_pointers *pointers,
                          const struct fde *function, constant_call_visitor *visit, void *context)
{
    bool is_arm64 = image->machine == EM_AARCH64;
    struct registers registers = {.pointers = pointers};
    uint64_t *first = &registers.values[is_arm64 ? 0 : X86_RDI];
    uint64_t *second = &registers.values[is_arm64 ? 1 : X86_RSI];
    struct span code = span_head(elf_image_from(image, function->start), function->size);
    forget(&registers);
    for (struct cursor cursor = cursor_over(code); cursor_left(&cursor) && !cursor.failed;) {
        size_t at = cursor.at;
        uint64_t place = function->start + at;
        struct instruction next = (is_arm64 ? arm64_decode : x86_decode)(&cursor, (uint32_t)place);
        struct span bytes = span_slice(code, at, cursor.at - at);
        bool leaves = (next.flow == FLOW_JUMP || next.flow == FLOW_BRANCH) &&
                      next.target - function->start >= function->size;
        if (next.flow == FLOW_CALL || leaves) {
            visit(&(struct constant_call){next.target, {*first, *second}, leaves}, context);
            *first = *second = NO_CONSTANT;
            continue;
        }
        bool is_known = is_arm64 ? step_arm64(&registers, (uint32_t)span_uint(bytes, 0, 4), place)
                                 : step_x86(&registers, bytes, place + bytes.size);
        bool is_epilogue = next.sp_effect == SP_ADDED && next.sp_amount > 0;
        if (!is_known && !is_epilogue && next.flow != FLOW_PADDING)
            forget(&registers);
    }
}
