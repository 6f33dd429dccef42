#include "formats/machine_code/arguments.h"

#include "formats/machine_code/arm64_addresses.h"

enum {
    PROLOGUE_SIZE = 128,
    X86_RSI = 6,
    X86_RDI = 7,
};

static struct span code_of(const struct elf_image *image, const struct fde *function)
{
    return span_head(elf_image_from(image, function->start), function->size);
}

/* `next` is being prepared, and the result of `made` is not stored yet. */
struct calls {
    struct stored_call next, made;
    stored_call_visitor *visit;
    void *context;
};

static const struct stored_call unknown_call = {
    {UNKNOWN_ARGUMENT, UNKNOWN_ARGUMENT, UNKNOWN_ARGUMENT, UNKNOWN_ARGUMENT}, 0};

static void make_call(struct calls *calls)
{
    calls->made = calls->next;
    calls->next = unknown_call;
}

static void store_result(struct calls *calls, uint64_t variable)
{
    calls->made.variable = variable;
    calls->visit(&calls->made, calls->context);
    calls->made = unknown_call;
}

static void set_x86_register(struct calls *calls, unsigned number, uint32_t value)
{
    static const uint8_t in_order[CALL_ARGUMENTS] = {X86_RDI, X86_RSI, 2, 1};
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        if (in_order[i] == number)
            calls->next.arguments[i] = value;
}

/* Knows the instructions that have long operands, and passes over others by the byte. */
static void read_x86_calls(struct calls *calls, struct span code, uint64_t address)
{
    for (struct cursor cursor = cursor_over(code); cursor_left(&cursor) && !cursor.failed;) {
        uint64_t start = span_uint(code, cursor.at, 3);
        if (start == 0x058948) { /* mov [x], rax */
            cursor_skip(&cursor, 3);
            uint64_t distance = sign_extended(cursor_u32(&cursor), 32);
            store_result(calls, address + cursor.at + distance);
        } else if ((start & 0xc7fffb) == 0x058b48) { /* mov r64, [x] */
            cursor_skip(&cursor, 7);
        } else if ((start & 0xf8fe) == 0xb848) { /* movabs */
            cursor_skip(&cursor, 10);
        } else if ((start & 0xf8ff) == 0xb841) { /* mov r8d and up, constant */
            cursor_skip(&cursor, 6);
        } else if ((start & 0xf8) == 0xb8) { /* mov r32, constant */
            cursor_skip(&cursor, 1);
            set_x86_register(calls, start & 7, cursor_u32(&cursor));
        } else if ((start & 0xc0ff) == 0xc031 && (start >> 8 & 7) == (start >> 11 & 7)) { /* xor */
            cursor_skip(&cursor, 2);
            set_x86_register(calls, start >> 8 & 7, 0);
        } else if ((start & 0xff) == 0xe8) {
            cursor_skip(&cursor, 5);
            make_call(calls);
        } else {
            cursor_skip(&cursor, (start & 0xff) == 0x45 ? 2 : 1); /* xor r9d is no xor ecx */
        }
    }
}

static void read_arm64_calls(struct calls *calls, struct span code, uint64_t address)
{
    struct arm64_addresses addresses = {0};
    for (struct cursor cursor = cursor_over(code); cursor_left(&cursor) >= 4; address += 4) {
        uint32_t word = cursor_u32(&cursor), result = word & 31;
        uint64_t target = arm64_addresses_step(&addresses, word, address);
        if ((word & 0xffc0001f) == 0xf9000000) /* str x0 */
            store_result(calls, target);
        else if ((word & 0xffe00000) == 0x52800000 && result < CALL_ARGUMENTS) /* mov, constant */
            calls->next.arguments[result] = word >> 5 & 0xffff;
        else if ((word & 0xffffffe0) == 0x2a1f03e0 && result < CALL_ARGUMENTS) /* mov, wzr */
            calls->next.arguments[result] = 0;
        else if ((word & 0xfc000000) == 0x94000000) /* bl */
            make_call(calls);
    }
}

void stored_calls_visit(const struct elf_image *image, const struct fde *function,
                        stored_call_visitor *visit, void *context)
{
    struct calls calls = {unknown_call, unknown_call, visit, context};
    (image->machine == EM_AARCH64 ? read_arm64_calls : read_x86_calls)(
        &calls, code_of(image, function), function->start);
}

/* The register whose low half the instruction at an offset copies to `number`; or `number`. */
static unsigned x86_copied_from(struct span code, size_t at, unsigned number)
{
    uint64_t bytes = span_uint(code, at, 3);
    uint64_t prefix = (bytes & 0xf0) == 0x40 ? bytes & 0xff : 0;
    unsigned opcode = bytes >> 8 & 0xff, operands = bytes >> 16 & 0xff;
    unsigned first = (operands >> 3 & 7) | (prefix & 4) << 1;
    unsigned second = (operands & 7) | (prefix & 1) << 3;
    if (operands >> 6 == 3 && opcode == 0x63 && first == number) /* movsxd */
        return second;
    return operands >> 6 == 3 && opcode == 0x89 && second == number ? first : number;
}

static uint32_t x86_multiplied(struct span code)
{
    size_t at = 0;
    while (at < code.size && (span_uint(code, at, 3) & 0xc0fffa) != 0xc06948) /* imul */
        at++;
    if (at == code.size)
        return UNKNOWN_ARGUMENT;
    unsigned number = (span_uint(code, at + 2, 1) & 7) | (span_uint(code, at, 1) & 1) << 3;
    while (at-- > 0)
        number = x86_copied_from(code, at, number);
    return number == X86_RDI ? 0 : number == X86_RSI ? 1 : UNKNOWN_ARGUMENT;
}

static uint32_t arm64_multiplied(struct span code)
{
    for (struct cursor cursor = cursor_over(code); cursor_left(&cursor) >= 4;) {
        uint32_t word = cursor_u32(&cursor), number = word >> 5 & 31;
        if ((word & 0xff608000) == 0x9b200000) /* smaddl or umaddl */
            return number <= 1 ? number : UNKNOWN_ARGUMENT;
    }
    return UNKNOWN_ARGUMENT;
}

uint32_t first_multiplied_argument(const struct elf_image *image, const struct fde *function)
{
    struct span code = span_head(code_of(image, function), PROLOGUE_SIZE);
    return (image->machine == EM_AARCH64 ? arm64_multiplied : x86_multiplied)(code);
}
