#include "symbols/assemblies/image.h"

#include "base/clock.h"
#include "base/compression.h"

#define COPY_LIFETIME (60 * SECOND) /* after its last use */

/* The images in one file. */
struct file_images {
    struct bundle bundle;
    struct id_map by_offset;
};

static void image_free(struct image *image)
{
    if (image->owner) {
        id_map_remove(&image->owner->by_id, image->id);
        id_map_remove(&image->owner->copies, image->copy_key);
        image->owner->copied_size -= image->copy.size + image->pdb_bytes.size;
    }
    buffer_free(&image->path);
    buffer_free(&image->copy);
    buffer_free(&image->pdb_bytes);
    r2r_methods_free(&image->methods);
    symbol_table_free(&image->r2rmap.methods);
    lookup_free(&image->r2rmap_lookup);
    lookup_free(&image->pdb_lookup);
    free(image);
}

static void open_file_images(const struct module *module, void *zeroed)
{
    if (module->is_elf)
        bundle_read(&module->elf, &((struct file_images *)zeroed)->bundle);
}

static void close_file_images(void *data)
{
    struct file_images *file = data;
    size_t position = 0;
    for (struct image *image; (image = id_map_next_pointer(&file->by_offset, &position));)
        image_free(image);
    id_map_free(&file->by_offset);
    VECTOR_FREE(&file->bundle.files);
}

static const struct module_data_kind file_images_kind = {sizeof(struct file_images),
                                                         open_file_images, close_file_images};

void images_free(struct images *images)
{
    size_t position = 0;
    for (struct image *image; (image = id_map_next_pointer(&images->copies, &position));) {
        image->owner = NULL;
        image_free(image);
    }
    id_map_free(&images->copies);
    id_map_free(&images->by_id);
    origins_free(&images->origins);
}

static struct image *use(struct image *image)
{
    if (image)
        image->is_used = true;
    return image;
}

struct image *images_get(struct images *images, uint64_t id)
{
    return use(id_map_get_pointer(&images->by_id, id));
}

void images_sweep(struct images *images, int64_t now)
{
    VECTOR(struct image *) unused = {0};
    size_t position = 0;
    for (struct image *image; (image = id_map_next_pointer(&images->copies, &position));) {
        image->used_at = image->is_used ? now : image->used_at;
        if (!image->is_used && !image->holds &&
            (now - image->used_at > COPY_LIFETIME || images->copied_size > MAX_COPIED_SIZE / 4))
            (void)VECTOR_PUSH(&unused, image);
        image->is_used = false;
    }
    VECTOR_FOR_EACH (image, &unused)
        image_free(*image);
    VECTOR_FREE(&unused);
}

const struct bundle *images_bundle(const struct module *host)
{
    static const struct bundle none;
    const struct file_images *file = module_data(host, &file_images_kind);
    return file ? &file->bundle : &none;
}

static bool parse(struct image *image, struct span bytes, bool is_loaded)
{
    if (!pe_open(bytes, is_loaded, &image->pe))
        return metadata_open(bytes, &image->metadata);
    metadata_open(pe_metadata(&image->pe), &image->metadata);
    image->has_code = r2r_open(&image->pe, &image->r2r);
    return true;
}

/* Takes the image, and puts it in an index. Frees it unless it is valid. */
static struct image *keep(struct images *images, struct id_map *index, uint64_t key,
                          struct image *image, bool is_valid)
{
    image->id = ++images->last_id;
    if (!is_valid || images->copied_size + image->copy.size > MAX_COPIED_SIZE ||
        !id_map_put_pointer(&images->by_id, image->id, image) ||
        !id_map_put_pointer(index, key, image)) {
        id_map_remove(&images->by_id, image->id);
        image_free(image);
        return NULL;
    }
    image->owner = images;
    images->copied_size += image->copy.size;
    return use(image);
}

/* `member` is NULL for a file of its own. */
static struct image *open_in_file(struct images *images, const struct module *module,
                                  const struct bundle_file *member, struct span path)
{
    struct file_images *file = module_data(module, &file_images_kind);
    uint64_t key = member ? member->offset : 0;
    struct image *image = file ? id_map_get_pointer(&file->by_offset, key) : NULL;
    if (image || !file || !(image = calloc(1, sizeof(*image))))
        return image;
    struct span bytes = member ? member->stored : module->bytes;
    image->file = module;
    buffer_add(&image->path, member ? span_directory(path) : path);
    if (member) {
        buffer_add(&image->path, member->path);
        image->file_offset = member->offset;
        image->bundle = &file->bundle;
    }
    if (member && member->is_compressed)
        bytes = member->size <= MAX_COPIED_SIZE && inflate_add(&image->copy, bytes, member->size)
                    ? buffer_span(&image->copy)
                    : span_from("");
    return keep(images, &file->by_offset, key, image,
                span_starts_with(bytes, "MZ") && parse(image, bytes, false));
}

struct image *images_in_file(struct images *images, const struct module *module, uint64_t offset,
                             struct span path)
{
    const struct bundle_file *member = bundle_file_at(images_bundle(module), offset);
    return member || !module->is_elf ? open_in_file(images, module, member, path) : NULL;
}

struct image *images_in_bundle(struct images *images, const struct module *host, struct span name,
                               struct span host_path)
{
    const struct bundle_file *member = bundle_file_named(images_bundle(host), name);
    return member ? open_in_file(images, host, member, host_path) : NULL;
}

struct image *images_from_copy(struct images *images, struct buffer *bytes, bool is_loaded)
{
    struct image *image = calloc(1, sizeof(*image));
    if (!image) {
        buffer_free(bytes);
        return NULL;
    }
    image->copy = *bytes;
    *bytes = (struct buffer){0};
    bool is_valid = parse(image, buffer_span(&image->copy), is_loaded);
    /* Only these parts are the same in every process: the rest is relocated. */
    uint64_t key[] = {
        hash_bytes(image->pe.section_count ? pe_metadata(&image->pe) : buffer_span(&image->copy)),
        hash_bytes(image->r2r.functions), image->copy.size};
    image->copy_key = hash_bytes(SPAN_OF(key)) | 1;
    struct image *known =
        is_valid ? use(id_map_get_pointer(&images->copies, image->copy_key)) : NULL;
    image = keep(images, &images->copies, image->copy_key, image, is_valid && !known);
    return known ? known : image;
}

void image_hold(void *held, bool is_held)
{
    struct image *image = held;
    image->holds += is_held ? 1 : -1U;
    if (image->file && is_held)
        module_hold(image->file);
    else if (image->file)
        module_release(image->file);
}

void image_add_file_name(const struct image *image, struct buffer *out)
{
    struct span assembly = metadata_assembly_name(&image->metadata);
    if (assembly.size)
        buffer_printf(out, "%.*s.dll", SPAN_ARGS(assembly));
    else
        buffer_add(out, image->path.size ? span_basename(buffer_span(&image->path))
                                         : span_from("composite.dll"));
}

bool image_is_build(const struct image *image, struct span mvid)
{
    return image && (!mvid.size || span_equals(metadata_mvid(&image->metadata), mvid));
}

bool image_is_damaged(const struct image *image)
{
    const struct pe *pe = &image->pe;
    for (const struct pe_section *s = pe->sections; s < pe->sections + pe->section_count; s++)
        if (!pe->is_loaded && (uint64_t)s->file_offset + s->file_size > pe->bytes.size)
            return true;
    bool is_assembly = pe_directory(pe, PE_CLI_HEADER).size && !image->r2r.is_composite;
    return is_assembly && !metadata_mvid(&image->metadata).size;
}
