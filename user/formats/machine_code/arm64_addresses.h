/* Follows the addresses that arm64 code builds in registers: adrp for a page, then an offset. */
#pragma once

#include <stdint.h>

struct arm64_addresses {
    uint64_t held[32];
};

static inline uint64_t sign_extended(uint32_t value, unsigned bits)
{
    uint64_t sign = (uint64_t)1 << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* Takes the next instruction. Returns the address that it completes, loads or stores; or 0. */
static inline uint64_t arm64_addresses_step(struct arm64_addresses *addresses, uint32_t word,
                                            uint64_t place)
{
    uint64_t base = addresses->held[word >> 5 & 31], *result = &addresses->held[word & 31];
    uint64_t offset = word >> 10 & 0xfff;
    uint64_t distance = sign_extended((word >> 5) << 2 | (word >> 29 & 3), 21);
    if ((word & 0x9f000000) == 0x90000000) { /* adrp */
        *result = place - place % 4096 + (distance << 12);
    } else if ((word & 0x9f000000) == 0x10000000) { /* adr */
        return *result = place + distance;
    } else if ((word & 0xffc00000) == 0x91000000) { /* add */
        return *result = base ? base + offset : 0;
    } else if ((word & 0xbf800000) == 0xb9000000) { /* ldr or str, of 4 or 8 bytes */
        *result = word >> 22 & 1 ? 0 : *result;
        return base ? base + (offset << (word >> 30)) : 0;
    }
    return 0;
}
