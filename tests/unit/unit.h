/* TEST(name) { ... } defines a cmocka test, and registers it. */
#pragma once

#include "base/buffer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

void unit_register(const char *name, CMUnitTestFunction function);

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        unit_register(#name, name);                                                                \
    }                                                                                              \
    static void name(__attribute__((unused)) void **state)

/* A literal's bytes, NULs included, without the final one. */
#define BYTES(literal) ((struct span){literal, sizeof(literal) - 1})

#define assert_span(span, text) assert_span_at(span, text, __FILE__, __LINE__)
void assert_span_at(struct span span, const char *text, const char *file, int line);

/* The same numbers on every run. */
uint64_t unit_random(uint64_t *seed);
