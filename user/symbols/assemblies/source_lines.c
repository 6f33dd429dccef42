#include "symbols/assemblies/source_lines.h"

#include "base/compression.h"
#include "formats/assembly/pdb.h"
#include "symbols/search/symbol_search.h"

enum {
    MAX_PDB_SIZE = 512 << 20,
    FEWEST_MISSES = 3,
};

struct wanted_pdb {
    struct images *images;
    struct image *image;
    struct pdb_reference reference;
};

static bool has_room(const struct wanted_pdb *wanted, uint64_t size)
{
    return size <= MAX_PDB_SIZE && size <= MAX_COPIED_SIZE - wanted->images->copied_size;
}

/* Takes the bytes in image->pdb_bytes, or drops them. `size` is that of the whole PDB. */
static bool open_pdb(const struct wanted_pdb *wanted, uint64_t size, struct buffer *problem)
{
    struct image *image = wanted->image;
    const char *fault =
        has_room(wanted, size)
            ? pdb_open(buffer_span(&image->pdb_bytes), &wanted->reference, &image->pdb)
            : "it is over 512 MiB, or the 1 GiB for copies is used up; profile fewer processes";
    if (fault) {
        buffer_add_text(problem, image->pdb_bytes.failed ? "it does not fit in memory" : fault);
        buffer_free(&image->pdb_bytes);
        image->pdb = (struct metadata){0};
    }
    wanted->images->copied_size += image->pdb_bytes.size;
    return !fault;
}

static bool accept_pdb(struct span bytes, struct buffer *problem, void *context)
{
    const struct wanted_pdb *wanted = context;
    if (has_room(wanted, bytes.size))
        buffer_add(&wanted->image->pdb_bytes, bytes);
    return open_pdb(wanted, bytes.size, problem);
}

/* In the image itself, or in the same bundle. */
static bool find_inside(struct loaded_images *loaded, const struct wanted_pdb *wanted)
{
    SCOPED_BUFFER(problem);
    struct image *image = wanted->image;
    const struct bundle_file *member =
        image->host ? bundle_file_named(images_bundle(image->host), wanted->reference.file_name)
                    : NULL;
    if (!member && !pdb_add_embedded(&image->pe, &image->pdb_bytes))
        return false;
    uint64_t size = member ? member->size : image->pdb_bytes.size;
    if (member && has_room(wanted, size) && member->is_compressed)
        inflate_add(&image->pdb_bytes, member->stored, size);
    else if (member && has_room(wanted, size))
        buffer_add(&image->pdb_bytes, span_head(member->stored, size));
    if (open_pdb(wanted, size, &problem))
        return true;
    note(loaded->context->notes, NOTE_FILE_REFUSED, "refused the embedded %.*s: %s",
         SPAN_ARGS(wanted->reference.file_name), buffer_text(&problem));
    return false;
}

static void find_pdb(struct loaded_images *loaded, struct image *image)
{
    struct wanted_pdb wanted = {loaded->images, image, pdb_reference_of(&image->pe)};
    if (!wanted.reference.guid.size || find_inside(loaded, &wanted))
        return;
    SCOPED_BUFFER(key);
    SCOPED_BUFFER(checksum);
    guid_add(&key, wanted.reference.guid, "");
    buffer_add_text(&key, "FFFFFFFF");
    if (wanted.reference.checksum.size &&
        span_starts_with(wanted.reference.checksum_algorithm, "SHA")) {
        buffer_printf(&checksum, "SHA%zu:", wanted.reference.checksum.size * 8);
        buffer_add_hex(&checksum, wanted.reference.checksum);
    }
    struct symbol_search search = {
        .root = loaded->process->root,
        .directory = span_directory(image->path.size ? buffer_span(&image->path)
                                                     : process_program_path(loaded->process)),
        .file_name = wanted.reference.file_name,
        .store_key = buffer_text(&key),
        .checksum = checksum.size ? buffer_text(&checksum) : NULL,
        .accept = accept_pdb,
        .context = &wanted};
    symbol_search_run(&search, loaded->context);
}

bool source_lines_available(struct loaded_images *loaded, struct image *image)
{
    if (!image->has_sought_pdb)
        find_pdb(loaded, image);
    image->has_sought_pdb = true;
    return image->pdb_bytes.size > 0;
}

frame_id source_lines_locate(struct model *model, frame_id frame, const struct image *image,
                             uint32_t token, uint32_t il_offset)
{
    SCOPED_BUFFER(file);
    uint32_t line = pdb_find_line(&image->pdb, token, il_offset, &file);
    return line ? frame_at_line(model, frame, buffer_span(&file), line) : frame;
}

/* A method that the compiler made up has no lines, so a few misses mean nothing. */
static void note_lines(struct loaded_images *loaded, struct line_count *count, const char *code)
{
    if (count->sought < FEWEST_MISSES || count->found)
        return;
    note_about(loaded->context->notes, NOTE_NO_LINES, loaded->process,
               "its %s code has no source lines, although its PDBs were found: dotprof cannot read "
               "this runtime's maps of lines; try a newer dotprof",
               code);
    count->sought = 0;
}

void source_lines_note(struct loaded_images *loaded)
{
    note_lines(loaded, &loaded->jitted_lines, "JIT-compiled");
    note_lines(loaded, &loaded->precompiled_lines, "ReadyToRun");
}
