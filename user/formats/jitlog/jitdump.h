/* Reads perf's jitdump format piece by piece, as the file grows. */
#pragma once

#include "formats/jitlog/code_log.h"

/* A zeroed one is at the start of the file. */
struct jitdump {
    uint64_t offset;     /* of the next byte wanted; past the end while a record's code is cut */
    const char *problem; /* why nothing from offset on can be read */
    uint64_t refused;    /* records for which the log had no room */
    bool has_own_clock;
};

/* Reads the records in bytes, which start at dump->offset. A cut one is left for the next call. */
void jitdump_read(struct jitdump *dump, struct span bytes, struct code_log *log);
