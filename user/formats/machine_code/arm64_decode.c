/* Looks at the arm64 instructions that branch, or that use sp, x29 or x30. */
#include "formats/machine_code/instruction.h"

enum {
    FP = 29,
    LR = 30,
    SP = 31, /* or the zero register, as the instruction has it */
    MAX_LOOK_BACK = 24,
};

#define SIGNAL_RETURN_CODE 0xd4000001d2801168 /* mov x8, #139; svc #0 */

static int32_t signed_field(uint32_t word, unsigned shift, unsigned bits)
{
    int32_t sign = 1 << (bits - 1);
    return (((int32_t)(word >> shift) & (2 * sign - 1)) ^ sign) - sign;
}

static void use(struct instruction *out, unsigned number, enum register_effect effect,
                int32_t offset)
{
    if (number == FP)
        out->bp = (struct register_use){effect, offset};
    if (number == LR)
        out->link = (struct register_use){effect, offset};
}

static void go_to(struct instruction *out, enum flow flow, int32_t instructions)
{
    out->flow = flow;
    out->target = out->address + (uint32_t)instructions * 4;
}

static void read_branch(uint32_t word, struct instruction *out)
{
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        go_to(out, word >> 31 ? FLOW_CALL : FLOW_JUMP, signed_field(word, 0, 26));
    else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz, cbnz */
        go_to(out, FLOW_BRANCH, signed_field(word, 5, 19));
    else if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
        go_to(out, FLOW_BRANCH, signed_field(word, 5, 14));
    else if ((word & 0xfee00000) == 0xd6000000)
        out->flow = FLOW_INDIRECT_JUMP;
    else if ((word & 0xfee00000) == 0xd6200000)
        out->flow = FLOW_CALL;
    else if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) /* ret, retaa, retab */
        out->flow = FLOW_RETURN;
    else if (word >> 25 == 0x6b || (word & 0xff000003) == 0xd4000000) /* other returns, traps */
        out->flow = FLOW_STOP;
    else if (word == 0xd503201f)
        out->flow = FLOW_PADDING;
    else if ((word & 0xffe00000) == 0xd5200000) /* mrs */
        use(out, word & 31, REGISTER_CHANGED, 0);
}

static void read_arithmetic_with_constant(uint32_t word, struct instruction *out)
{
    unsigned to = word & 31, from = word >> 5 & 31;
    int32_t amount = (int32_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
    amount = word >> 30 & 1 ? -amount : amount;
    bool adds = (word & 0xbf800000) == 0x91000000; /* add or sub, of 64 bits, without flags */
    bool masks = (word & 0x1f800000) == 0x12000000 && (word >> 29 & 3) != 3;
    if (adds && to == SP && (from == SP || from == FP)) {
        out->sp_effect = from == SP ? SP_ADDED : SP_FROM_BP;
        out->sp_amount = amount;
    } else if (to == SP && (masks || (word & 0x3f800000) == 0x11000000)) {
        out->sp_effect = SP_CHANGED;
    } else if (adds && from == SP) {
        use(out, to, REGISTER_FROM_SP, amount);
    } else {
        use(out, to, (word & 0x7fffffe0) == 0x52800000 ? REGISTER_ZEROED : REGISTER_CHANGED, 0);
    }
}

/* What a `mov` in the last instructions of `code` has put in a register; or 0. */
static int32_t recent_constant(struct span code, unsigned number)
{
    for (size_t back = 1; back <= MAX_LOOK_BACK && 4 * back <= code.size; back++) {
        uint32_t word = (uint32_t)span_uint(code, code.size - 4 * back, 4);
        if ((word & 31) == number)
            return (word & 0xffe00000) == 0xd2800000 ? (int32_t)(word >> 5 & 0xffff) : 0;
    }
    return 0;
}

/* GCC makes a frame of over 4 KiB with `mov x12, #size` and, soon after, `sub sp, sp, x12`. */
static void read_arithmetic_with_registers(uint32_t word, struct span before,
                                           struct instruction *out)
{
    int32_t size = (word & 0xbfe0ffff) == 0x8b2063ff ? recent_constant(before, word >> 16 & 31) : 0;
    if (size)
        out->sp_amount = word >> 30 & 1 ? -size : size;
    else if ((word & 0x3fe0001f) == 0x0b20001f) /* add or sub, extended, to sp */
        out->sp_effect = SP_CHANGED;
    else if ((word & 0x1fe00000) != 0x1a400000) /* ccmp and ccmn have flags in that place */
        use(out, word & 31, REGISTER_CHANGED, 0);
}

struct access {
    bool loads, is_pair, is_whole; /* whole: of 64-bit general registers, at a constant offset */
    bool updates_base, is_post_indexed;
    int32_t offset;
};

static struct access pair_access(uint32_t word)
{
    bool is_vector = word >> 26 & 1;
    unsigned scale = 2 + (is_vector ? word >> 30 : word >> 31), mode = word >> 23 & 3;
    return (struct access){.loads = word >> 22 & 1,
                           .is_pair = true,
                           .is_whole = word >> 30 == 2,
                           .updates_base = mode & 1,
                           .is_post_indexed = mode == 1,
                           .offset = signed_field(word, 15, 7) * (1 << scale)};
}

static struct access single_access(uint32_t word)
{
    unsigned size = word >> 30, operation = word >> 22 & 3, mode = word >> 10 & 3;
    struct access access = {.loads = operation && !(size == 3 && operation == 2), /* not prfm */
                            .is_whole = size == 3};
    if (word >> 24 & 1) {
        access.offset = (int32_t)(word >> 10 & 0xfff) * (1 << size);
    } else if (word >> 21 & 1) { /* at a register's offset, or atomic */
        access.loads |= mode == 0;
        access.is_whole = false;
    } else {
        access.offset = signed_field(word, 12, 9);
        access.updates_base = mode & 1;
        access.is_post_indexed = mode == 1;
    }
    return access;
}

static void read_access(uint32_t word, struct access access, struct instruction *out)
{
    unsigned base = word >> 5 & 31;
    if (access.updates_base && base == SP)
        out->sp_amount = access.offset;
    else if (access.updates_base)
        use(out, base, REGISTER_CHANGED, 0);
    bool is_on_stack = base == SP && access.is_whole;
    if (word >> 26 & 1 || (!is_on_stack && !access.loads))
        return;
    enum register_effect effect = !is_on_stack   ? REGISTER_CHANGED
                                  : access.loads ? REGISTER_LOADED
                                                 : REGISTER_STORED;
    int32_t offset = (access.is_post_indexed ? 0 : access.offset) - out->sp_amount;
    use(out, word & 31, effect, offset);
    if (access.is_pair)
        use(out, word >> 10 & 31, effect, offset + 8);
}

static void read_memory_use(uint32_t word, struct instruction *out)
{
    if ((word & 0x3a000000) == 0x28000000)
        read_access(word, pair_access(word), out);
    else if ((word & 0x3a000000) == 0x38000000)
        read_access(word, single_access(word), out);
    else if ((word & 0x3f000000) == 0x18000000 || (word & 0x3f400000) == 0x08400000)
        use(out, word & 31, REGISTER_CHANGED, 0); /* a literal, exclusive or acquiring load */
}

struct instruction arm64_decode(struct cursor *code, uint32_t address)
{
    struct instruction out = {.address = address};
    if (span_uint(cursor_rest(code), 0, 8) == SIGNAL_RETURN_CODE) {
        cursor_skip(code, 8);
        out.flow = FLOW_SIGNAL_RETURN;
        return out;
    }
    struct span before = span_head(code->bytes, code->at);
    uint32_t word = cursor_u32(code);
    if (word >> 16 == 0) /* udf, or the code's end */
        out.flow = FLOW_STOP;
    else if ((word & 0x1c000000) == 0x14000000)
        read_branch(word, &out);
    else if ((word & 0x1c000000) == 0x10000000)
        read_arithmetic_with_constant(word, &out);
    else if ((word & 0x0e000000) == 0x0a000000)
        read_arithmetic_with_registers(word, before, &out);
    else if ((word & 0x0a000000) == 0x08000000)
        read_memory_use(word, &out);
    return out;
}
