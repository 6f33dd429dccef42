#include "formats/machine_code/array_getter.h"

#include "formats/machine_code/arm64_addresses.h"

static uint64_t relative_operand(struct cursor *code, uint64_t address)
{
    uint64_t distance = sign_extended(cursor_u32(code), 32);
    return address + code->at + distance;
}

static struct array_getter read_x86(struct span bytes, uint64_t address)
{
    struct array_getter getter = {0};
    for (struct cursor code = cursor_over(bytes); cursor_left(&code);) {
        uint64_t start = span_uint(bytes, code.at, 3);
        if ((start & 0xc7ffff) == 0x058b48) { /* mov r64, [x] */
            cursor_skip(&code, 7);
        } else if ((start & 0xffff) == 0x058b && !getter.variable) { /* mov eax, [x] */
            cursor_skip(&code, 2);
            getter.variable = relative_operand(&code, address);
        } else if ((start & 0xc0ffff) == 0xc06948) { /* imul r64, r64, constant */
            cursor_skip(&code, 3);
            getter.stride = cursor_u32(&code);
        } else if ((start & 0xc7ffff) == 0x058d48 && getter.stride) { /* lea r64, [x] */
            cursor_skip(&code, 3);
            getter.array = relative_operand(&code, address);
        } else if (((start & 0xffff) == 0x448b || (start & 0xffff) == 0x848b) && getter.stride) {
            cursor_skip(&code, 3); /* mov eax, [r64 + r64 + offset] */
            getter.offset = start & 0x8000 ? cursor_u32(&code) : cursor_u8(&code);
            return getter;
        } else {
            cursor_skip(&code, 1);
        }
    }
    return (struct array_getter){0};
}

static struct array_getter read_arm64(struct span bytes, uint64_t address)
{
    struct array_getter getter = {0};
    struct arm64_addresses addresses = {0};
    uint32_t constant = 0;
    for (struct cursor code = cursor_over(bytes); cursor_left(&code) >= 4; address += 4) {
        uint32_t word = cursor_u32(&code);
        bool is_load = (word & 0xffc00000) == 0xb9400000; /* ldr w, [x, offset] */
        if (is_load && getter.stride) {
            getter.offset = (word >> 10 & 0xfff) * 4;
            return getter;
        }
        if ((word & 0xffe00000) == 0x52800000) /* mov w, constant */
            constant = word >> 5 & 0xffff;
        if ((word & 0xffe08000) == 0x9b200000) { /* smaddl */
            getter.stride = constant;
            getter.array = addresses.held[word >> 10 & 31];
        }
        uint64_t target = arm64_addresses_step(&addresses, word, address);
        getter.variable = is_load && !getter.variable ? target : getter.variable;
    }
    return (struct array_getter){0};
}

struct array_getter array_getter_read(const struct elf_image *image, const struct fde *function)
{
    struct span code = span_head(elf_image_from(image, function->start), function->size);
    return (image->machine == EM_AARCH64 ? read_arm64 : read_x86)(code, function->start);
}
