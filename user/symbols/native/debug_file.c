#include "symbols/native/debug_file.h"

#include "system/file.h"
#include "system/mapped_file.h"

#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

struct identity {
    struct span build_id;
    uint32_t checksum; /* from .gnu_debuglink; it decides only where there is no build id */
};

static bool accept_file(struct span bytes, struct buffer *problem, void *context)
{
    const struct identity *wanted = context;
    struct elf_image elf;
    if (!elf_image_open(bytes, &elf)) {
        buffer_add_text(problem, "it is cut, corrupt, or not an ELF file");
        return false;
    }
    bool matches = wanted->build_id.size
                       ? span_equals(elf.build_id, wanted->build_id)
                       : crc32_z(0, (const Bytef *)bytes.data, bytes.size) == wanted->checksum;
    elf_image_close(&elf);
    buffer_add_text(problem, matches ? "" : "it is for another build");
    return matches;
}

static bool search_by_id(struct symbol_search search, struct span id, struct finder *finder)
{
    SCOPED_BUFFER(digits);
    SCOPED_BUFFER(place);
    SCOPED_BUFFER(key);
    buffer_add_hex(&digits, id);
    if (digits.size <= 2)
        return false;
    buffer_printf(&place, ".build-id/%.2s/%s.debug", digits.data, digits.data + 2);
    if (symbol_search_under(&search, DEBUG_ROOT, buffer_text(&place), finder))
        return true;
    buffer_printf(&key, "elf-buildid-sym-%s", digits.data);
    search.directory = span_from("");
    search.file_name = span_from("_.debug");
    search.store_key = buffer_text(&key);
    return symbol_search_run(&search, finder);
}

static bool search_by_name(struct symbol_search search, struct span path, struct span name,
                           struct finder *finder)
{
    SCOPED_BUFFER(hidden);
    SCOPED_BUFFER(mirrored);
    buffer_printf(&hidden, "%.*s.debug/%.*s", SPAN_ARGS(span_directory(path)), SPAN_ARGS(name));
    buffer_printf(&mirrored, DEBUG_ROOT "%.*s%.*s", SPAN_ARGS(span_directory(path)),
                  SPAN_ARGS(name));
    /* The link may have the file's own name, and then means another directory. */
    search.directory =
        span_equals(name, span_basename(path)) ? span_from("") : span_directory(path);
    search.file_name = name;
    return symbol_search_at(&search, buffer_text(&hidden), finder) ||
           symbol_search_at(&search, buffer_text(&mirrored), finder) ||
           symbol_search_run(&search, finder);
}

static bool find_own(struct debug_file *file, const struct elf_image *image, struct span path,
                     struct finder *finder)
{
    SCOPED_BUFFER(name);
    struct span link = elf_image_section(image, ".gnu_debuglink").bytes;
    struct cursor cursor = cursor_over(link);
    struct identity wanted = {image->build_id, (uint32_t)span_uint(link, link.size - 4, 4)};
    struct symbol_search search = {
        .accept = accept_file, .context = &wanted, .kept = &file->bytes, .kept_fd = &file->fd};
    buffer_add(&name, span_basename(cursor_string(&cursor)));
    if (!name.size && wanted.build_id.size) /* as .NET names its own */
        buffer_printf(&name, "%.*s.dbg", SPAN_ARGS(span_basename(path)));
    return ((name.size && search_by_name(search, path, buffer_span(&name), finder)) ||
            search_by_id(search, wanted.build_id, finder)) &&
           elf_image_open(file->bytes, &file->elf);
}

static bool find_shared(struct debug_file *file, const struct elf_image *image,
                        struct finder *finder)
{
    struct cursor link = cursor_over(elf_image_section(image, ".gnu_debugaltlink").bytes);
    SCOPED_BUFFER(path);
    buffer_add(&path, cursor_string(&link));
    struct identity wanted = {.build_id = cursor_rest(&link)};
    struct symbol_search search = {
        .accept = accept_file, .context = &wanted, .kept = &file->bytes, .kept_fd = &file->fd};
    return wanted.build_id.size &&
           (symbol_search_at(&search, buffer_text(&path), finder) ||
            search_by_id(search, wanted.build_id, finder)) &&
           elf_image_open(file->bytes, &file->elf);
}

static void close_file(struct debug_file *file)
{
    elf_image_close(&file->elf);
    if (file->bytes.size)
        close_fd(&file->fd);
    mapped_file_close(&file->bytes);
}

bool debug_files_find(struct debug_files *files, struct span bytes, struct span path,
                      struct finder *finder)
{
    struct elf_image image;
    if (!elf_image_open(bytes, &image))
        return false;
    bool has_dwarf = elf_image_section(&image, ".debug_info").bytes.size;
    bool has_own = !has_dwarf && find_own(&files->own, &image, path, finder);
    const struct elf_image *fullest = has_own ? &files->own.elf : &image;
    bool may_be_elsewhere = finder->is_unfinished;
    finder->is_unfinished = false;
    bool has_shared = find_shared(&files->shared, fullest, finder);
    /* Lines need both, so a shared file that takes patience is waited for. */
    bool is_found = has_shared || (has_own && (finder->is_patient || !finder->is_unfinished));
    finder->is_unfinished |= may_be_elsewhere;
    elf_image_close(&image);
    if (!is_found)
        debug_files_close(files);
    return is_found;
}

void debug_files_close(struct debug_files *files)
{
    close_file(&files->own);
    close_file(&files->shared);
}
