/* Tells the .NET runtimes apart by the files that hold them. */
#pragma once

#include "formats/elf/elf_image.h"

enum runtime_kind {
    RUNTIME_NONE,
    RUNTIME_CORECLR,    /* libcoreclr.so, or a single-file host that contains it */
    RUNTIME_MONO,       /* the mono executable, its library, or a program linked with it */
    RUNTIME_MONO_VM,    /* the Mono inside modern .NET, whose file is named libcoreclr.so too */
    RUNTIME_NATIVE_AOT, /* an executable or a library */
    RUNTIME_KIND_COUNT,
};

enum runtime_kind runtime_kind_of(const struct elf_image *file);
/* Of any but RUNTIME_MONO, such as "10.0.12"; or empty. */
struct span dotnet_version(const struct elf_image *file);
/* Of .NET Core and .NET 5, whose files tell less: "3.x" or "5.0". */
struct span old_coreclr_version(const struct elf_image *file);
