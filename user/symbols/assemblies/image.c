#include "symbols/assemblies/image.h"

#include "base/compression.h"

static void image_free(struct image *image)
{
    buffer_free(&image->path);
    buffer_free(&image->copy);
    buffer_free(&image->pdb_bytes);
    r2r_methods_free(&image->methods);
    symbol_table_free(&image->r2rmap.methods);
    id_map_free(&image->locations);
    free(image);
}

void images_free(struct images *images)
{
    size_t position = 0;
    for (struct image *image; (image = id_map_next_pointer(&images->by_key, &position));)
        image_free(image);
    position = 0;
    for (struct bundle *bundle; (bundle = id_map_next_pointer(&images->bundles, &position));) {
        VECTOR_FREE(&bundle->files);
        free(bundle);
    }
    id_map_free(&images->by_key);
    id_map_free(&images->bundles);
    intern_free(&images->keys);
}

const struct bundle *images_bundle(struct images *images, const struct module *host)
{
    static const struct bundle none;
    struct bundle *bundle = id_map_get_pointer(&images->bundles, host->id);
    if (bundle || !host->is_elf)
        return bundle ? bundle : &none;
    bundle = id_map_put_new(&images->bundles, host->id, sizeof(*bundle));
    if (!bundle)
        return &none;
    bundle_read(&host->elf, bundle);
    return bundle;
}

static struct image *find(const struct images *images, struct span key)
{
    return id_map_get_pointer(&images->by_key, intern_find(&images->keys, key));
}

static bool parse(struct image *image, struct span bytes, bool is_loaded)
{
    if (!pe_open(bytes, is_loaded, &image->pe))
        return metadata_open(bytes, &image->metadata);
    metadata_open(pe_metadata(&image->pe), &image->metadata);
    image->has_code = r2r_open(&image->pe, &image->r2r);
    return true;
}

/* Takes the image, and frees it unless it is valid. */
static struct image *keep(struct images *images, struct span key, struct image *image,
                          bool is_valid)
{
    uint32_t id = is_valid && images->copied_size + image->copy.size <= MAX_COPIED_SIZE
                      ? intern_add(&images->keys, key)
                      : 0;
    if (!id || !id_map_put_pointer(&images->by_key, id, image)) {
        image_free(image);
        return NULL;
    }
    images->copied_size += image->copy.size;
    return image;
}

/* `member` is NULL for a file of its own. */
static struct image *open_in_file(struct images *images, const struct module *module,
                                  const struct bundle_file *member, struct span path)
{
    uint64_t key[] = {module->id, member ? member->offset : 0};
    struct image *image = find(images, SPAN_OF(key));
    if (image || !(image = calloc(1, sizeof(*image))))
        return image;
    struct span bytes = member ? member->stored : module->bytes;
    buffer_add(&image->path, member ? span_directory(path) : path);
    if (member) {
        buffer_add(&image->path, member->path);
        image->file_offset = member->offset;
        image->host = module;
    }
    if (member && member->is_compressed)
        bytes = member->size <= MAX_COPIED_SIZE && inflate_add(&image->copy, bytes, member->size)
                    ? buffer_span(&image->copy)
                    : span_from("");
    return keep(images, SPAN_OF(key), image,
                span_starts_with(bytes, "MZ") && parse(image, bytes, false));
}

struct image *images_in_file(struct images *images, const struct module *module, uint64_t offset,
                             struct span path)
{
    const struct bundle_file *member = bundle_file_at(images_bundle(images, module), offset);
    return member || !module->is_elf ? open_in_file(images, module, member, path) : NULL;
}

struct image *images_in_bundle(struct images *images, const struct module *host, struct span name,
                               struct span host_path)
{
    const struct bundle_file *member = bundle_file_named(images_bundle(images, host), name);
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
    struct image *known = is_valid ? find(images, SPAN_OF(key)) : NULL;
    image = keep(images, SPAN_OF(key), image, is_valid && !known);
    return known ? known : image;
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
