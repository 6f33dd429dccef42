/* What the runtimes of .NET have in common: their version, and the `dotnet` that starts them. */
#pragma once

#include "formats/elf/elf_image.h"

/* It lasts as long as the process, whose own threads may exit, the first one included. */
#define FINALIZER_THREAD ".NET Finalizer"

enum {
    FIRST_DOTNET = 5,
    NEWEST_TESTED_DOTNET = 11,
};

/* Such as "10.0.12"; or empty. */
struct span dotnet_version(const struct elf_image *file);
/* "App" for "path/App.dll" or "path/App.exe"; empty for any other file. */
struct span assembly_name(struct span path);
/* From the NUL-separated arguments of `dotnet [OPTIONS] path/App.dll`; or empty. No other argument
 * is given out. */
struct span dotnet_application_name(struct span arguments);
