/* Offsets in the settings of the GC that is under way. Each has 32 bits. */
#pragma once

enum {
    SETTINGS_GENERATION = 8,
    SETTINGS_MOVES_LARGE = 20,
    SETTINGS_IS_CONCURRENT = 28,
    SETTINGS_REASON = 60,
};
