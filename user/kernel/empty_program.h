/* A program that does nothing, with which to ask the kernel what it can attach. */
#pragma once

#include <stdint.h>

/* A descriptor, or -1. */
int empty_program_load(uint32_t type, uint32_t attach_type);
