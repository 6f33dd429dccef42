#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/options/help.h"
#include "formats/assembly/r2rmap_writer.h"
#include "symbols/assemblies/image.h"
#include "system/file.h"

#include <errno.h>
#include <unistd.h>

struct library {
    const char *path;
    struct notes notes;
    struct modules modules;
    struct images images;
    struct intern missing; /* assemblies */
};

static struct image *open_image(struct library *library, int fd, const char *path)
{
    const struct module *module = modules_add_file(&library->modules, fd);
    return module && !module->is_elf ? images_in_file(&library->images, module, 0, span_from(path))
                                     : NULL;
}

static const struct metadata *find_in_directory(void *context, struct span name, struct span mvid)
{
    struct library *library = context;
    SCOPED_BUFFER(path);
    if (intern_find(&library->missing, name))
        return NULL;
    buffer_printf(&path, "%.*s%.*s.dll", SPAN_ARGS(span_directory(span_from(library->path))),
                  SPAN_ARGS(span_basename(name)));
    struct image *image =
        open_image(library, file_open_regular(buffer_text(&path)), buffer_text(&path));
    if (image_is_build(image, mvid))
        return &image->metadata;
    intern_add(&library->missing, name);
    return NULL;
}

static bool explain_no_code(const struct library *library, const struct image *image)
{
    struct cursor owner = cursor_over(
        image->has_code ? r2r_section(&image->r2r, image->r2r.core_header, R2R_OWNER_COMPOSITE)
                        : span_from(""));
    if (cursor_left(&owner))
        say("the code of '%s' is in the composite image %.*s; give that instead", library->path,
            SPAN_ARGS(cursor_string(&owner)));
    else
        say("'%s' has no precompiled methods; PublishReadyToRun makes them", library->path);
    return true;
}

static bool print_map(struct library *library, struct image *image)
{
    SCOPED_BUFFER(map);
    if (!r2r_methods_read(&image->r2r, &image->metadata, &image->methods))
        return fail("out of memory");
    uint32_t unnamed =
        r2rmap_write(&image->methods, (struct assembly_finder){find_in_directory, library}, &map);
    int error = map.failed ? -ENOMEM : file_write_all(STDOUT_FILENO, buffer_span(&map));
    if (error)
        return fail("cannot write the map: %s", strerror(-error));
    if (unnamed && intern_count(&library->missing))
        return fail("%u of %u functions are left out: put the build of %s.dll that '%s' was "
                    "compiled with next to it",
                    unnamed, image->r2r.function_count, intern_get(&library->missing, 1).data,
                    library->path);
    if (unnamed || image->methods.is_damaged)
        return fail("%u of %u functions are left out: '%s' is corrupt; copy it again", unnamed,
                    image->r2r.function_count, library->path);
    return true;
}

static bool list_methods(struct library *library)
{
    int fd = file_open_regular(library->path);
    if (fd < 0)
        return fail("cannot read '%s': %s", library->path,
                    fd == -EINVAL ? "it is not a regular file" : strerror(-fd));
    struct image *image = open_image(library, fd, library->path);
    if (!image)
        return fail("'%s' is not a PE image; give a .dll", library->path);
    if (image_is_damaged(image))
        return fail("'%s' is cut or corrupt; copy it again", library->path);
    return image->has_code && image->r2r.function_count ? print_map(library, image)
                                                        : explain_no_code(library, image);
}

static int symbols_main(int count, char **arguments)
{
    if (count == 2 && (strcmp(arguments[1], "--help") == 0 || strcmp(arguments[1], "-h") == 0))
        return help_print(&symbols_command);
    if (count != 2 || arguments[1][0] == '-') {
        say("symbols takes one file: dotprof symbols IMAGE");
        return STATUS_USAGE;
    }
    struct library library = {.path = arguments[1]};
    modules_init(&library.modules, &library.notes, NULL, NULL);
    bool is_done = list_methods(&library);
    modules_free(&library.modules);
    images_free(&library.images);
    intern_free(&library.missing);
    notes_free(&library.notes);
    return is_done ? STATUS_DONE : STATUS_FAILED;
}

const struct command_spec symbols_command = {
    .name = "symbols",
    .usage = "IMAGE",
    .summary = "List a ReadyToRun image's methods, as an r2rmap",
    .examples = "dotprof symbols Shop.dll > Shop.ni.r2rmap\n",
    .operands = OPERANDS_FILES,
    .run = symbols_main,
};
