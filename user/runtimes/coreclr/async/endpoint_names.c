/* Names the endpoints that samples have met, and their handlers. */
#include "runtimes/coreclr/async/endpoint.h"
#include "runtimes/coreclr/async/reader.h"
#include "runtimes/coreclr/clr_names.h"
#include "runtimes/known_frames.h"
#include "symbols/assemblies/source_lines.h"

enum {
    MAX_ENDPOINTS = 16 * 1024,
};

struct known_endpoint {
    uint64_t handler;
    char name[];
};

/* An endpoint that the GC has moved is another. */
static uint64_t key_of(const struct async_summary *summary)
{
    uint64_t parts[] = {summary->endpoint, summary->route_hash, summary->http_method};
    return hash_bytes(SPAN_OF(parts));
}

static const struct known_endpoint *read_endpoint(struct async_reader *reader,
                                                  const struct async_summary *summary)
{
    const struct clr *clr = &reader->runtime->clr;
    SCOPED_BUFFER(name);
    uint64_t handler, setbacks = reader->names->process->setbacks;
    process_facts_add_http_method(&reader->facts, clr, summary->http_method, &name);
    if (!name.size)
        return NULL;
    buffer_add_byte(&name, ' ');
    if (!endpoint_read(clr, summary->endpoint, summary->route_hash, &name, &handler) ||
        reader->names->process->setbacks != setbacks)
        return NULL;
    if (reader->endpoints.count >= MAX_ENDPOINTS)
        id_map_free_pointers(&reader->endpoints);
    struct known_endpoint *known =
        id_map_put_new(&reader->endpoints, key_of(summary), sizeof(*known) + name.size + 1);
    if (known) {
        known->handler = handler;
        memcpy(known->name, name.data, name.size);
    }
    return known;
}

/* At its first line. */
static frame_id locate_handler(struct async_reader *reader, uint64_t descriptor)
{
    struct model *model = reader->names->context->model;
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(file);
    struct clr_method method;
    if (!clr_spell_method(&reader->runtime->clr, descriptor, &method, &name) || !method.metadata)
        return 0;
    struct image *image = image_of(method.metadata);
    image_add_file_name(image, &file);
    struct frame frame =
        model_frame(model, frame_managed(model, buffer_span(&name), buffer_span(&file)));
    buffer_truncate(&name, 0);
    buffer_printf(&name, "%.*s" HANDLER_MARK, SPAN_ARGS(model_text(model, frame.name)));
    frame.name = frame.name ? model_add_text(model, buffer_span(&name)) : 0;
    frame_id marked = model_add_frame(model, frame);
    return marked && source_lines_available(reader->runtime->loaded, image)
               ? source_lines_locate(model, marked, image, (struct il_place){method.token, 0},
                                     &(struct line_count){0})
               : marked;
}

bool async_endpoint_name(struct async_reader *reader, const struct async_summary *summary,
                         struct async_sample *sample)
{
    struct model *model = reader->names->context->model;
    const struct known_endpoint *known = id_map_get_pointer(&reader->endpoints, key_of(summary));
    if (!known && !(known = read_endpoint(reader, summary)))
        return false;
    sample->endpoint = span_from(known->name);
    if (known->handler &&
        !(sample->handler = model_recall(model, reader->handler_space, known->handler))) {
        sample->handler = locate_handler(reader, known->handler);
        model_remember(model, &reader->handler_space, known->handler, sample->handler);
    }
    return true;
}
