#include "symbols/assemblies/source_lines.h"

#include "base/compression.h"
#include "formats/assembly/il_code.h"
#include "formats/assembly/pdb.h"

enum {
    MAX_PDB_SIZE = 512 << 20,
    FEWEST_MISSES = 3,
};

#define NO_ROOM "it is over 512 MiB, or the 1 GiB for copies is used up; profile fewer processes"

struct found_pdb {
    struct pdb_reference reference;
    struct buffer bytes;
    struct metadata pdb;
    bool is_beside; /* its image */
};

/* Keeps the bytes, or drops them. `size` is that of the whole PDB. */
static bool open_pdb(struct found_pdb *found, uint64_t size, struct buffer *problem)
{
    const char *fault = size <= MAX_PDB_SIZE
                            ? pdb_open(buffer_span(&found->bytes), &found->reference, &found->pdb)
                            : NO_ROOM;
    if (fault) {
        buffer_add_text(problem, found->bytes.failed ? "it does not fit in memory" : fault);
        buffer_free(&found->bytes);
        found->pdb = (struct metadata){0};
    }
    return !fault;
}

static bool accept_pdb(struct span bytes, struct buffer *problem, void *context)
{
    struct found_pdb *found = context;
    if (bytes.size <= MAX_PDB_SIZE)
        buffer_add(&found->bytes, bytes);
    return open_pdb(found, bytes.size, problem);
}

/* In the image itself, or in the same bundle. */
static bool find_inside(const struct image *image, struct found_pdb *found, struct notes *notes)
{
    SCOPED_BUFFER(problem);
    const struct bundle_file *member =
        image->bundle ? bundle_file_named(image->bundle, found->reference.file_name) : NULL;
    if (!member && !pdb_add_embedded(&image->pe, &found->bytes))
        return false;
    uint64_t size = member ? member->size : found->bytes.size;
    if (member && size <= MAX_PDB_SIZE && member->is_compressed)
        inflate_add(&found->bytes, member->stored, size);
    else if (member && size <= MAX_PDB_SIZE)
        buffer_add(&found->bytes, span_head(member->stored, size));
    if (open_pdb(found, size, &problem))
        return true;
    note(notes, NOTE_FILE_REFUSED, "refused the embedded %.*s: %s",
         SPAN_ARGS(found->reference.file_name), buffer_text(&problem));
    return false;
}

static bool find_pdb(const void *owner, struct span path, struct finder *finder, void *zeroed)
{
    const struct image *image = owner;
    struct found_pdb *found = zeroed;
    const struct pdb_reference reference = found->reference = pdb_reference_of(&image->pe);
    if (!reference.guid.size || find_inside(image, found, &finder->notes))
        return reference.guid.size;
    SCOPED_BUFFER(key);
    SCOPED_BUFFER(checksum);
    guid_add(&key, reference.guid, "");
    buffer_add_text(&key, "FFFFFFFF");
    if (reference.checksum.size && span_starts_with(reference.checksum_algorithm, "SHA")) {
        buffer_printf(&checksum, "SHA%zu:", reference.checksum.size * 8);
        buffer_add_hex(&checksum, reference.checksum);
    }
    struct symbol_search search = {.directory = span_directory(path),
                                   .file_name = reference.file_name,
                                   .store_key = buffer_text(&key),
                                   .checksum = checksum.size ? buffer_text(&checksum) : NULL,
                                   .accept = accept_pdb,
                                   .context = found};
    bool is_found = symbol_search_run(&search, finder);
    found->is_beside = is_found && finder->was_beside;
    return is_found;
}

static void drop_pdb(void *result)
{
    buffer_free(&((struct found_pdb *)result)->bytes);
}

static frame_id locate(struct model *model, frame_id frame, const struct image *image, uint64_t key)
{
    SCOPED_BUFFER(file);
    uint32_t line = pdb_find_line(&image->pdb, (uint32_t)(key >> 32), (uint32_t)key, &file);
    return line ? frame_at_line(model, frame, buffer_span(&file), line) : 0;
}

static void take_pdb(void *owner, void *result, struct symbol_context *context)
{
    struct image *image = owner;
    struct found_pdb *found = result;
    if (found && found->bytes.size + image->owner->copied_size > MAX_COPIED_SIZE) {
        note(context->notes, NOTE_FILE_REFUSED, "refused %.*s: " NO_ROOM,
             SPAN_ARGS(found->reference.file_name));
        drop_pdb(found);
    } else if (found) {
        SCOPED_BUFFER(file);
        image_add_file_name(image, &file);
        if (found->is_beside)
            origins_add(&image->owner->origins, buffer_span(&file), ORIGIN_BESIDE_PDB);
        image->pdb_bytes = found->bytes;
        image->pdb = found->pdb;
        image->owner->copied_size += found->bytes.size;
        VECTOR_FOR_EACH (late, &image->late_lines.all) {
            frame_id at_line = locate(context->model, late->frame, image, late->key);
            if (at_line)
                model_name_frame(context->model, late->frame, at_line);
        }
    }
    if (!lookup_is_pending(&image->pdb_lookup))
        late_frames_release(&image->late_lines, context->model);
}

bool source_lines_available(struct loaded_images *loaded, struct image *image)
{
    static const struct lookup_kind kind = {sizeof(struct found_pdb), find_pdb, drop_pdb, take_pdb,
                                            image_hold};
    loaded_images_offer(loaded, image, &image->pdb_lookup, &kind);
    return image->pdb_bytes.size || lookup_is_pending(&image->pdb_lookup);
}

frame_id source_lines_locate(struct model *model, frame_id frame, struct image *image,
                             struct il_place place, struct line_count *count)
{
    uint64_t key = (uint64_t)place.token << 32 | place.offset;
    if (lookup_is_pending(&image->pdb_lookup))
        return late_frames_add(&image->late_lines, model, frame, key);
    frame_id at_line = image->pdb_bytes.size ? locate(model, frame, image, key) : 0;
    count->found += at_line != 0;
    return at_line ? at_line : frame;
}

frame_id source_lines_locate_code(struct model *model, frame_id frame, struct image *image,
                                  struct il_place place, bool is_lead_in, struct line_count *count)
{
    struct span code = il_code_of(&image->pe, &image->metadata, place.token);
    struct il_statement statement = il_statement_at(code, place.offset);
    /* A loop's plain condition needs no blocks of the JIT's own: they are its body's. */
    if (is_lead_in && statement.ends_loop) {
        place.offset = statement.loop_start;
        statement = il_statement_at(code, place.offset);
    }
    if (frame && statement.has_call) {
        struct frame calling = model_frame(model, frame);
        calling.is_at_call = true;
        frame = model_add_frame(model, calling);
    }
    return source_lines_locate(model, frame, image, place, count);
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
