#include "symbols/assemblies/loaded_images.h"

#include "process/mapped_files.h"
#include "process/procfs.h"

#include <errno.h>

enum {
    PAGE = 4096,
    MAX_IMAGE_SIZE = 512 << 20,
    MAX_REMEMBERED = 4096,
};

struct remembered_image {
    uint64_t id, mvid_address;
};

void loaded_images_init(struct loaded_images *loaded, struct images *images,
                        struct symbol_context *context, struct process *process)
{
    *loaded = (struct loaded_images){.images = images, .context = context, .process = process};
}

void loaded_images_free(struct loaded_images *loaded)
{
    id_map_free_pointers(&loaded->remembered);
    id_map_free(&loaded->offered);
    address_space_free(&loaded->mappings);
}

static void read_mappings(struct loaded_images *loaded)
{
    SCOPED_BUFFER(maps);
    /* Those of a process that has gone are better than none. */
    if (!procfs_read(loaded->process->directory, "maps", &maps))
        process_count_failure(loaded->process, loaded->process->directory < 0 ? 0 : -errno);
    if (!maps.size)
        return;
    process_find_remote_memory(loaded->process, buffer_span(&maps));
    loaded->mappings.mappings.count = 0;
    address_space_read(&loaded->mappings, buffer_span(&maps), false,
                       &loaded->context->modules->paths);
}

void loaded_images_prefetch(struct loaded_images *loaded)
{
    read_mappings(loaded);
    VECTOR_FOR_EACH (mapping, &loaded->mappings.mappings)
        if (span_ends_with(mapping_path(mapping), ".dll") &&
            address_space_find(&loaded->process->remote, mapping->start))
            modules_open(loaded->context->modules, loaded->process, mapping);
}

static const struct mapping *find_mapping(const struct address_space *space,
                                          const struct module *file)
{
    VECTOR_FOR_EACH (mapping, &space->mappings)
        if (file && mapping->module == file)
            return mapping;
    return NULL;
}

/* One file can have several paths. An image that is in no file counts as next to the program. */
static void add_path(const struct loaded_images *loaded, const struct image *image,
                     struct buffer *out)
{
    const struct mapping *mapping = find_mapping(&loaded->process->code, image->file);
    mapping = mapping ? mapping : find_mapping(&loaded->mappings, image->file);
    struct span first = buffer_span(&image->path);
    if (mapping && !image->bundle) {
        buffer_add(out, mapping_path(mapping));
    } else if (mapping || !first.size) {
        buffer_add(out, span_directory(mapping ? mapping_path(mapping)
                                               : process_program_path(loaded->process)));
        buffer_add(out, span_basename(first));
        if (!first.size)
            image_add_file_name(image, out);
    } else {
        buffer_add(out, first);
    }
}

void loaded_images_offer(struct loaded_images *loaded, struct image *image, struct lookup *lookup,
                         const struct lookup_kind *kind)
{
    uint64_t key = 2 * image->id + (lookup == &image->pdb_lookup);
    if (lookup->is_found || id_map_get(&loaded->offered, key) == loaded->context->generation)
        return;
    if (loaded->offered.count == MAX_REMEMBERED)
        id_map_free(&loaded->offered);
    id_map_put(&loaded->offered, key, loaded->context->generation);
    SCOPED_BUFFER(path);
    add_path(loaded, image, &path);
    if (image->bundle)
        origins_read_bundle(&loaded->images->origins, image->file, image->bundle);
    else
        origins_search(&loaded->images->origins, loaded->process,
                       span_directory(buffer_span(&path)), loaded->context);
    if (lookup_offer(lookup,
                     (struct lookup_offer){kind, image, loaded->process, buffer_span(&path)},
                     loaded->context))
        image->space = 0;
}

static bool loaded_image_is_current(const struct loaded_images *loaded, struct loaded_image found)
{
    char mvid[GUID_SIZE];
    return found.image && process_read(loaded->process, found.mvid_address, mvid, sizeof(mvid)) &&
           span_equals(SPAN_OF(mvid), metadata_mvid(&found.image->metadata));
}

void loaded_images_remember(struct loaded_images *loaded, uint64_t key, struct loaded_image found)
{
    if (loaded->remembered.count == MAX_REMEMBERED)
        id_map_free_pointers(&loaded->remembered);
    struct remembered_image *known = id_map_get_pointer(&loaded->remembered, key);
    if (known || (known = id_map_put_new(&loaded->remembered, key, sizeof(*known))))
        *known = (struct remembered_image){found.image ? found.image->id : 0, found.mvid_address};
}

bool loaded_images_recall(struct loaded_images *loaded, uint64_t key, struct image **image)
{
    const struct remembered_image *known = id_map_get_pointer(&loaded->remembered, key);
    *image = known ? images_get(loaded->images, known->id) : NULL;
    if (!*image)
        return known && !known->id;
    return !known->mvid_address ||
           loaded_image_is_current(loaded, (struct loaded_image){*image, known->mvid_address});
}

/* `address` holds the image's byte at `offset`. It is mapped either flat or section by section. */
static struct loaded_image confirm(const struct loaded_images *loaded, struct image *image,
                                   uint64_t address, uint64_t offset)
{
    struct span mvid = image ? metadata_mvid(&image->metadata) : span_from("");
    if (!mvid.size)
        return (struct loaded_image){0};
    uint64_t mvid_offset = (uint64_t)(mvid.data - image->pe.bytes.data);
    struct loaded_image found = {image, address - offset + mvid_offset};
    uint32_t mvid_rva;
    if (loaded_image_is_current(loaded, found))
        return found;
    if (offset == 0 && pe_rva_of_offset(&image->pe, mvid_offset, &mvid_rva))
        found.mvid_address = address + mvid_rva;
    return loaded_image_is_current(loaded, found) ? found : (struct loaded_image){0};
}

static struct image *image_in_mapping(struct loaded_images *loaded, struct mapping *mapping,
                                      uint64_t offset)
{
    const struct module *module =
        modules_open_soon(loaded->context->modules, loaded->process, mapping);
    return module ? images_in_file(loaded->images, module, offset, mapping_path(mapping)) : NULL;
}

static struct loaded_image find_in_file(struct loaded_images *loaded, uint64_t address)
{
    struct mapping *mapping = address_space_find(&loaded->mappings, address);
    uint64_t offset = mapping ? address - mapping->start + mapping->offset : 0;
    struct image *image = mapping ? image_in_mapping(loaded, mapping, offset) : NULL;
    return confirm(loaded, image, address, image ? offset - image->file_offset : 0);
}

static bool read_header(const struct loaded_images *loaded, uint64_t base, char page[PAGE],
                        struct pe *header)
{
    return process_read(loaded->process, base, page, 2) && span_is((struct span){page, 2}, "MZ") &&
           process_read(loaded->process, base, page, PAGE) &&
           pe_open((struct span){page, PAGE}, false, header);
}

/* The gaps between a loaded image's sections cannot be read, and stay zero. */
static struct image *copy_image(struct loaded_images *loaded, uint64_t base, bool is_loaded)
{
    char page[PAGE];
    struct pe header;
    if (!read_header(loaded, base, page, &header) || header.section_count == 0)
        return NULL;
    const struct pe_section *last = &header.sections[header.section_count - 1];
    uint64_t size = (uint64_t)(is_loaded ? last->rva : last->file_offset) + last->file_size;
    SCOPED_BUFFER(copy);
    char *bytes = size <= MAX_IMAGE_SIZE ? buffer_reserve(&copy, size) : NULL;
    if (!bytes)
        return NULL;
    memset(bytes, 0, size);
    memcpy(bytes, page, size < PAGE ? size : PAGE);
    buffer_commit(&copy, size);
    for (const struct pe_section *section = header.sections; section <= last; section++) {
        uint64_t offset = is_loaded ? section->rva : section->file_offset;
        if (offset + section->file_size > size ||
            !process_read(loaded->process, base + offset, bytes + offset, section->file_size))
            return NULL;
    }
    /* Read in the wrong layout, an image has neither metadata nor code. */
    struct pe pe;
    bool is_image = pe_open(buffer_span(&copy), is_loaded, &pe) &&
                    (span_uint(pe_metadata(&pe), 0, 4) == METADATA_SIGNATURE ||
                     r2r_open(&pe, &(struct r2r){0}));
    return is_image ? images_from_copy(loaded->images, &copy, is_loaded) : NULL;
}

struct image *loaded_images_copy(struct loaded_images *loaded, uint64_t base)
{
    return copy_image(loaded, base, true);
}

/* An image in anonymous memory starts at a page, some way back. Its sections may be mapped apart.
 */
static struct loaded_image find_in_memory(struct loaded_images *loaded, uint64_t address)
{
    char page[PAGE];
    struct pe header;
    for (uint64_t base = address - address % PAGE;
         address - base < MAX_IMAGE_SIZE && address_space_find(&loaded->mappings, base);
         base -= PAGE) {
        if (!read_header(loaded, base, page, &header))
            continue;
        struct loaded_image found = confirm(loaded, copy_image(loaded, base, false), base, 0);
        if (!found.image)
            found = confirm(loaded, copy_image(loaded, base, true), base, 0);
        if (found.image && address - base < found.image->pe.bytes.size)
            return found;
    }
    return (struct loaded_image){0};
}

struct loaded_image loaded_images_at(struct loaded_images *loaded, uint64_t address)
{
    uint64_t setbacks = loaded->process->setbacks;
    struct loaded_image found = find_in_file(loaded, address);
    if (found.image || loaded->process->setbacks != setbacks)
        return found;
    read_mappings(loaded);
    found = find_in_file(loaded, address);
    return found.image || loaded->process->setbacks != setbacks ? found
                                                                : find_in_memory(loaded, address);
}

/* As a file of its own, or inside the executable. */
static struct image *find_mapped(struct loaded_images *loaded, struct span file_name,
                                 struct span mvid)
{
    VECTOR_FOR_EACH (mapping, &loaded->mappings.mappings) {
        struct image *image = span_equals(span_basename(mapping_path(mapping)), file_name)
                                  ? image_in_mapping(loaded, mapping, 0)
                                  : NULL;
        if (image_is_build(image, mvid))
            return image;
    }
    VECTOR_FOR_EACH (mapping, &loaded->process->code.mappings) {
        struct image *image = mapping->module ? images_in_bundle(loaded->images, mapping->module,
                                                                 file_name, mapping_path(mapping))
                                              : NULL;
        if (image_is_build(image, mvid))
            return image;
    }
    return NULL;
}

struct image *loaded_images_find(struct loaded_images *loaded, struct span path, struct span mvid)
{
    struct image *image = find_mapped(loaded, span_basename(path), mvid);
    if (image)
        return image;
    read_mappings(loaded);
    image = find_mapped(loaded, span_basename(path), mvid);
    if (image)
        return image;
    /* Precompiled code can mention an assembly that was never loaded. */
    SCOPED_BUFFER(text);
    buffer_add(&text, path);
    const struct module *file =
        modules_open_path(loaded->context->modules, loaded->process, buffer_text(&text));
    image = file ? images_in_file(loaded->images, file, 0, path) : NULL;
    return image_is_build(image, mvid) ? image : NULL;
}

struct image *loaded_images_named(struct loaded_images *loaded, const struct image *referrer,
                                  struct span name, struct span mvid)
{
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%.*s%.*s.dll", SPAN_ARGS(span_directory(buffer_span(&referrer->path))),
                  SPAN_ARGS(span_basename(name)));
    return loaded_images_find(loaded, buffer_span(&path), mvid);
}
