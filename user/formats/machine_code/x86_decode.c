/* Finds the length of any x86-64 instruction, and looks closer at those that write rsp or rbp. */
#include "formats/machine_code/instruction.h"

enum {
    MAX_LENGTH = 15,
    RSP = 4,
    RBP = 5,
    NO_REGISTER = 16,
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

/*
 * What follows each opcode:
 *   .  nothing     b  1 byte     w  2 bytes    z  2 or 4 bytes    v  2, 4 or 8 bytes
 *   m  ModRM       B  ModRM, b   Z  ModRM, z   t  ModRM, and for `test` b or z
 *   a  an address  d  4 bytes    x  invalid, or handled as a prefix
 */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx" /* 00 */
                                  "mmmmbzxxmmmmbzxx" /* 10 */
                                  "mmmmbzxxmmmmbzxx" /* 20 */
                                  "mmmmbzxxmmmmbzxx" /* 30 */
                                  "xxxxxxxxxxxxxxxx" /* 40 */
                                  "................" /* 50 */
                                  "xxxmxxxxzZbB...." /* 60 */
                                  "bbbbbbbbbbbbbbbb" /* 70 */
                                  "BZxBmmmmmmmmmmmm" /* 80 */
                                  "..........x....." /* 90 */
                                  "aaaa....bz......" /* a0 */
                                  "bbbbbbbbvvvvvvvv" /* b0 */
                                  "BBw.xxBZx.w..bx." /* c0 */
                                  "mmmmxxx.mmmmmmmm" /* d0 */
                                  "bbbbbbbbddxb...." /* e0 */
                                  "x.xx..tt......mm" /* f0 */;

/* The same, after 0F. */
static const char escaped_forms[] = "mmmmx.....x.xm.B" /* 00 */
                                    "mmmmmmmmmmmmmmmm" /* 10 */
                                    "mmmmxxxxmmmmmmmm" /* 20 */
                                    "......x.xxxxxxxx" /* 30 */
                                    "mmmmmmmmmmmmmmmm" /* 40 */
                                    "mmmmmmmmmmmmmmmm" /* 50 */
                                    "mmmmmmmmmmmmmmmm" /* 60 */
                                    "BBBBmmm.mmmmmmmm" /* 70 */
                                    "dddddddddddddddd" /* 80 */
                                    "mmmmmmmmmmmmmmmm" /* 90 */
                                    "...mBmmm...mBmmm" /* a0 */
                                    "mmmmmmmmmmBmmmmm" /* b0 */
                                    "mmBmBBBm........" /* c0 */
                                    "mmmmmmmmmmmmmmmm" /* d0 */
                                    "mmmmmmmmmmmmmmmm" /* e0 */
                                    "mmmmmmmmmmmmmmmm" /* f0 */;

/*
 * Which general register each opcode writes:
 *   r  ModRM's reg    m  ModRM's r/m    2  both    o  the one in the opcode's low bits
 *   R, M, O  the same for a byte        -  none, or one that is neither rsp nor rbp
 */
static const char plain_writes[] = "MmRr----MmRr----" /* 00 */
                                   "MmRr----MmRr----" /* 10 */
                                   "MmRr----MmRr----" /* 20 */
                                   "MmRr------------" /* 30 */
                                   "----------------" /* 40 */
                                   "--------oooooooo" /* 50 */
                                   "---r-----r-r----" /* 60 */
                                   "----------------" /* 70 */
                                   "Mm-m--M2MmRrmr-m" /* 80 */
                                   "oooooooo--------" /* 90 */
                                   "----------------" /* a0 */
                                   "OOOOOOOOoooooooo" /* b0 */
                                   "Mm----Mm--------" /* c0 */
                                   "MmMm------------" /* d0 */
                                   "----------------" /* e0 */
                                   "------Mm------Mm" /* f0 */;

static const char escaped_writes[] = "--rr------------" /* 00 */
                                     "----------------" /* 10 */
                                     "------------rr--" /* 20 */
                                     "----------------" /* 30 */
                                     "rrrrrrrrrrrrrrrr" /* 40 */
                                     "r---------------" /* 50 */
                                     "----------------" /* 60 */
                                     "--------------m-" /* 70 */
                                     "----------------" /* 80 */
                                     "MMMMMMMMMMMMMMMM" /* 90 */
                                     "----mm-----mmm-r" /* a0 */
                                     "Mm-m--rrr-mmrrrr" /* b0 */
                                     "M2---r-moooooooo" /* c0 */
                                     "-------r--------" /* d0 */
                                     "----------------" /* e0 */
                                     "----------------" /* f0 */;

_Static_assert(sizeof(plain_forms) == 257 && sizeof(escaped_forms) == 257 &&
                   sizeof(plain_writes) == 257 && sizeof(escaped_writes) == 257,
               "a letter for each opcode");

struct fields {
    uint8_t rex, map, opcode; /* map 0 has no escape; 1 is 0F, 2 is 0F 38 and 3 is 0F 3A */
    bool is_vex, is_16_bit, has_short_addresses, has_f3;
    uint8_t digit;          /* ModRM's reg field, as it extends the opcode */
    uint8_t reg, rm, base;  /* or NO_REGISTER; base is that of an address without an index */
    uint8_t third;          /* the register in a VEX prefix */
    int64_t offset, number; /* the displacement and the immediate */
};

static int64_t read_signed(struct cursor *code, size_t size)
{
    return size == 0   ? 0
           : size == 1 ? (int8_t)cursor_u8(code)
           : size == 2 ? (int16_t)cursor_u16(code)
           : size == 4 ? (int32_t)cursor_u32(code)
                       : (int64_t)cursor_u64(code);
}

static bool is_legacy_prefix(uint8_t byte)
{
    return (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 || byte == 0xf0 || (byte & 0xfe) == 0xf2;
}

/* Returns the first byte that is no prefix. */
static uint8_t read_prefixes(struct cursor *code, struct fields *fields)
{
    for (;;) {
        uint8_t byte = cursor_u8(code);
        bool is_rex = (byte & 0xf0) == 0x40;
        if (!is_rex && !is_legacy_prefix(byte))
            return byte;
        fields->rex = is_rex ? byte : 0;
        fields->is_16_bit |= byte == 0x66;
        fields->has_short_addresses |= byte == 0x67;
        fields->has_f3 |= byte == 0xf3;
    }
}

static void read_vex(struct cursor *code, uint8_t first, struct fields *fields)
{
    uint8_t second = cursor_u8(code), last = first == 0xc5 ? second : cursor_u8(code);
    cursor_skip(code, first == 0x62);
    fields->is_vex = true;
    fields->rex = (uint8_t)(~second >> 5 & (first == 0xc5 ? REX_R : REX_R | REX_X | REX_B));
    fields->map = first == 0xc5 ? 1 : second & 7;
    fields->third = ~last >> 3 & 15;
    fields->has_f3 = (last & 3) == 2;
    code->failed |= fields->map == 0;
}

static void read_opcode(struct cursor *code, struct fields *fields)
{
    uint8_t first = fields->opcode = read_prefixes(code, fields);
    if (first == 0xc4 || first == 0xc5 || first == 0x62)
        read_vex(code, first, fields);
    else if (first == 0x0f)
        fields->map = cursor_accept(code, "\x38") ? 2 : cursor_accept(code, "\x3a") ? 3 : 1;
    if (fields->map)
        fields->opcode = cursor_u8(code);
}

static uint8_t extended(const struct fields *fields, unsigned number, unsigned rex_bit)
{
    return (uint8_t)((number & 7) | (fields->rex & rex_bit ? 8 : 0));
}

static void read_modrm(struct cursor *code, struct fields *fields)
{
    uint8_t modrm = cursor_u8(code), mode = modrm >> 6;
    fields->digit = modrm >> 3 & 7;
    fields->reg = extended(fields, fields->digit, REX_R);
    if (mode == 3) {
        fields->rm = extended(fields, modrm, REX_B);
        return;
    }
    bool has_sib = (modrm & 7) == RSP;
    uint8_t sib = has_sib ? cursor_u8(code) : modrm;
    bool has_base = mode != 0 || (sib & 7) != RBP;
    if (has_base && (!has_sib || extended(fields, sib >> 3, REX_X) == RSP))
        fields->base = extended(fields, sib, REX_B);
    fields->offset = read_signed(code, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
}

static size_t immediate_size(const struct fields *fields, char form)
{
    size_t full = fields->is_16_bit && !(fields->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return full;
    case 'v':
        return fields->rex & REX_W ? 8 : full;
    case 'a':
        return fields->has_short_addresses ? 4 : 8;
    case 't':
        return fields->digit >= 2 ? 0 : fields->opcode & 1 ? full : 1;
    default:
        return 0;
    }
}

static void read_fields(struct cursor *code, struct fields *fields)
{
    read_opcode(code, fields);
    char form = fields->map == 0   ? plain_forms[fields->opcode]
                : fields->map == 1 ? escaped_forms[fields->opcode]
                : fields->map == 3 ? 'B'
                                   : 'm';
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        read_modrm(code, fields);
    fields->number = read_signed(code, immediate_size(fields, form));
    code->failed |= form == 'x';
}

static char plain_write(const struct fields *fields)
{
    uint8_t opcode = fields->opcode, digit = fields->digit;
    bool only_reads = ((opcode & 0xfc) == 0x80 && digit == 7) ||       /* cmp */
                      ((opcode & 0xfe) == 0xf6 && (digit & 6) != 2) || /* not not or neg */
                      ((opcode & 0xfe) == 0xfe && digit >= 2);         /* not inc or dec */
    return only_reads ? '-' : plain_writes[opcode];
}

static char written_operand(const struct fields *fields)
{
    uint8_t opcode = fields->opcode;
    if (fields->map == 0)
        return plain_write(fields);
    if (fields->map == 2) /* crc32, movbe, adx and the bit manipulation sets */
        return opcode >= 0xf0 && opcode != 0xf3 ? 'r' : '-';
    if (fields->map == 3) /* the extractions, and rorx */
        return opcode >= 0x14 && opcode <= 0x17 ? 'm' : opcode == 0xf0 ? 'r' : '-';
    if (fields->map != 1 || (opcode == 0x7e && fields->has_f3) || /* movq between vectors */
        (opcode == 0xba && fields->digit == 4))                   /* bt */
        return '-';
    if (fields->is_vex && (opcode >> 4 == 4 || opcode >> 4 == 9)) /* on mask registers */
        return opcode == 0x93 ? 'r' : '-';
    return escaped_writes[opcode];
}

static bool writes(const struct fields *fields, uint8_t number)
{
    if (fields->is_vex && fields->map == 2 && (fields->opcode == 0xf3 || fields->opcode == 0xf6) &&
        fields->third == number) /* blsr and its kin; mulx */
        return true;
    char operand = written_operand(fields);
    bool is_byte = operand >= 'A' && operand <= 'Z';
    if (is_byte && !fields->rex) /* then these numbers mean ah and ch */
        return false;
    operand = (char)(operand | ('a' - 'A'));
    return ((operand == 'r' || operand == '2') && fields->reg == number) ||
           ((operand == 'm' || operand == '2') && fields->rm == number) ||
           (operand == 'o' && extended(fields, fields->opcode, REX_B) == number);
}

static enum flow escaped_flow(const struct fields *fields)
{
    if (fields->map != 1 || fields->is_vex)
        return FLOW_ON;
    if (fields->opcode >> 4 == 8)
        return FLOW_BRANCH;
    if (fields->opcode == 0x0b || fields->opcode == 0xb9 || fields->opcode == 0xff)
        return FLOW_STOP;
    return fields->opcode == 0x1f ? FLOW_PADDING : FLOW_ON;
}

static enum flow plain_flow(const struct fields *fields)
{
    static const enum flow by_digit[8] = {
        [2] = FLOW_CALL, FLOW_STOP, FLOW_INDIRECT_JUMP, FLOW_STOP, [7] = FLOW_STOP};
    switch (fields->opcode) {
    case 0x90:
        return fields->rex || fields->has_f3 ? FLOW_ON : FLOW_PADDING;
    case 0xc3:
        return FLOW_RETURN;
    case 0xe8:
        return FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xc2: /* returns that C does not have; int3 and hlt */
    case 0xca:
    case 0xcb:
    case 0xcf:
    case 0xcc:
    case 0xf4:
        return FLOW_STOP;
    case 0xff:
        return by_digit[fields->digit];
    default:
        return fields->opcode >> 4 == 7 || (fields->opcode & 0xfc) == 0xe0 ? FLOW_BRANCH : FLOW_ON;
    }
}

static bool read_push_or_pop(const struct fields *fields, struct instruction *out)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    uint8_t opcode = fields->opcode, number = extended(fields, opcode, REX_B);
    bool pushes = (opcode & 0xf8) == 0x50 || opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
                  (opcode == 0xff && fields->digit == 6);
    bool pops = (opcode & 0xf8) == 0x58 || opcode == 0x8f || opcode == 0x9d;
    if (!pushes && !pops)
        return false;
    out->sp_amount = pushes ? -8 : 8;
    if (fields->is_16_bit)
        out->sp_effect = SP_CHANGED;
    if (opcode >> 4 != 5)
        return true;
    out->moved_register = 1 + dwarf_numbers[number];
    if (number == RBP)
        out->bp = pushes ? (struct register_use){REGISTER_STORED, 0}
                         : (struct register_use){REGISTER_LOADED, -8};
    return true;
}

/* For mov and lea: `to` becomes `from` plus an offset. */
static void read_assignment(uint8_t to, uint8_t from, int32_t offset, struct instruction *out)
{
    if (to == RBP && from == RSP)
        out->bp = (struct register_use){REGISTER_FROM_SP, offset};
    if (to == RSP && (from == RSP || from == RBP)) {
        out->sp_effect = from == RSP ? SP_ADDED : SP_FROM_BP;
        out->sp_amount = offset;
    }
}

static void read_wide_operation(const struct fields *fields, struct instruction *out)
{
    uint8_t opcode = fields->opcode;
    bool stores = opcode == 0x89, moves = stores || opcode == 0x8b;
    int32_t offset = (int32_t)fields->offset;
    if ((opcode & 0xfd) == 0x81 && (fields->digit == 0 || fields->digit == 5) && fields->rm == RSP)
        read_assignment(RSP, RSP, (int32_t)(fields->digit ? -fields->number : fields->number), out);
    else if (opcode == 0x8d)
        read_assignment(fields->reg, fields->base, offset, out);
    else if (moves && fields->reg == RBP && fields->base == RSP)
        out->bp = (struct register_use){stores ? REGISTER_STORED : REGISTER_LOADED, offset};
    else if (moves)
        read_assignment(stores ? fields->rm : fields->reg, stores ? fields->reg : fields->rm, 0,
                        out);
}

/* Replaces "changed" by what is known more exactly. */
static void read_stack_use(const struct fields *fields, struct instruction *out)
{
    if (read_push_or_pop(fields, out))
        return;
    if (fields->opcode == 0xc9) { /* leave */
        read_assignment(RSP, RBP, 8, out);
        out->bp = (struct register_use){REGISTER_LOADED, -8};
    } else if ((fields->opcode & 0xfd) == 0x31 && fields->reg == RBP && fields->rm == RBP) {
        out->bp.effect = REGISTER_ZEROED;
    } else if (fields->rex & REX_W) {
        read_wide_operation(fields, out);
    }
}

/* mov rax or eax, 15; syscall */
static bool accept_signal_return(struct cursor *code)
{
    struct cursor next = *code;
    if ((!cursor_accept(&next, "\x48\xc7\xc0") && !cursor_accept(&next, "\xb8")) ||
        cursor_u32(&next) != 15 || !cursor_accept(&next, "\x0f\x05"))
        return false;
    *code = next;
    return true;
}

struct instruction x86_decode(struct cursor *code, uint32_t address)
{
    if (accept_signal_return(code))
        return (struct instruction){.address = address, .flow = FLOW_SIGNAL_RETURN};
    struct cursor bytes = cursor_over(span_head(cursor_rest(code), MAX_LENGTH));
    struct fields fields = {.reg = NO_REGISTER, .rm = NO_REGISTER, .base = NO_REGISTER};
    read_fields(&bytes, &fields);
    if (bytes.failed) {
        cursor_skip(code, 1);
        return (struct instruction){.address = address, .flow = FLOW_STOP};
    }
    cursor_skip(code, bytes.at);
    struct instruction out = {
        .address = address,
        .flow = fields.map ? escaped_flow(&fields) : plain_flow(&fields),
        .sp_effect = writes(&fields, RSP) ? SP_CHANGED : SP_ADDED,
        .bp.effect = writes(&fields, RBP) ? REGISTER_CHANGED : REGISTER_KEPT,
    };
    if (out.flow == FLOW_BRANCH || out.flow == FLOW_JUMP || (!fields.map && fields.opcode == 0xe8))
        out.target = (uint32_t)(address + bytes.at + (uint64_t)fields.number);
    if (!fields.map)
        read_stack_use(&fields, &out);
    return out;
}
