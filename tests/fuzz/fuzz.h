/* TARGET(name, mutation) { ... } defines a fuzz target over `bytes`, and registers it. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

#include <assert.h>
#include <stdint.h>

/* What is done to an input besides libFuzzer's own mutations, which mostly shift its offsets. */
enum mutation {
    AS_STREAM,
    IN_PLACE,
    BY_SECTION, /* of an ELF file, so that small ones get their share */
    AS_MEMORY,  /* copies aligned words, which ties structures into cycles */
};

void fuzz_register(const char *name, void (*run)(struct span), enum mutation mutation);

#define TARGET(name, mutation)                                                                     \
    static void fuzz_##name(struct span bytes);                                                    \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        fuzz_register(#name, fuzz_##name, mutation);                                               \
    }                                                                                              \
    static void fuzz_##name(struct span bytes)

/* The file that FUZZ_COMPANION names, which is not mutated. */
struct span fuzz_companion(void);
/* Reads every byte, so that the sanitizer sees a span that is out of bounds. */
void fuzz_touch(struct span bytes);
/* Takes a spelled method on to C#, as the namers do. */
void fuzz_respell(const struct buffer *spelled);
/* Of `count` things a target visits about 32: every one that is a multiple of this. */
static inline size_t fuzz_stride(size_t count)
{
    return count / 32 + 1;
}

/* record KIND PID RUNTIME_FILE BIAS DIRECTORY: a seed for each hexadecimal address of its input. */
int fuzz_record(char **arguments);
