#include "formats/assembly/r2rmap_writer.h"

#include "base/text.h"
#include "formats/assembly/r2rmap.h"

#include <strings.h>

/* From libiberty, whose package leaves out its md5.h. */
void *md5_buffer(const char *bytes, size_t size, void *digest);

enum {
    DEFAULT_ABI = 1,
};

struct input {
    struct span name, mvid;
};

static int compare_inputs(const void *left, const void *right)
{
    const struct input *a = left, *b = right;
    int order = strncasecmp(a->name.data, b->name.data, span_head(a->name, b->name.size).size);
    return order ? order : COMPARE(a->name.size, b->name.size);
}

/* The MD5 of the input assemblies' MVIDs, in order of name, and of the target. */
static void compute_signature(const struct r2r_methods *methods, struct buffer *signature)
{
    const struct r2r *r2r = methods->r2r;
    VECTOR(struct input) inputs = {0};
    SCOPED_BUFFER(hashed);
    struct cursor mvids = cursor_over(r2r_section(r2r, r2r->core_header, R2R_MANIFEST_MVIDS));
    size_t count = r2r_component_count(r2r);
    for (uint32_t row = 1; row <= count; row++) {
        struct span name =
            metadata_string(&methods->manifest, TOKEN(TABLE_ASSEMBLY_REF, row), ASSEMBLY_REF_NAME);
        signature->failed |=
            !VECTOR_PUSH(&inputs, (struct input){name, cursor_take(&mvids, GUID_SIZE)});
    }
    VECTOR_SORT(&inputs, compare_inputs);
    VECTOR_FOR_EACH (input, &inputs)
        buffer_add(&hashed, input->mvid);
    VECTOR_FREE(&inputs);
    if (methods->own)
        buffer_add(&hashed, metadata_mvid(methods->own));
    buffer_add_uint(&hashed, r2r->system, 4);
    buffer_add_uint(&hashed, r2r->architecture, 4);
    buffer_add_uint(&hashed, DEFAULT_ABI, 4);
    uint32_t digest[R2R_SIGNATURE_SIZE / 4];
    md5_buffer(buffer_text(&hashed), buffer_span(&hashed).size, digest);
    buffer_add(signature, SPAN_OF(digest));
    signature->failed |= hashed.failed;
}

static void add_header(const struct r2r_methods *methods, struct buffer *out)
{
    SCOPED_BUFFER(signature);
    buffer_add(&signature, r2r_map_reference(methods->r2r).signature);
    if (!signature.size)
        compute_signature(methods, &signature);
    out->failed |= signature.failed;
    buffer_printf(out, "%08X 00 ", R2RMAP_SIGNATURE);
    for (size_t i = 0; i < signature.size; i++)
        buffer_printf(out, "%02X", (uint8_t)signature.data[i]);
    buffer_printf(out, "\n%08X 00 1\n%08X 00 %u\n%08X 00 %u\n%08X 00 %u\n", R2RMAP_VERSION,
                  R2RMAP_OS, methods->r2r->system, R2RMAP_ARCHITECTURE, methods->r2r->architecture,
                  R2RMAP_ABI, DEFAULT_ABI);
}

static void add_column(struct buffer *out, uint32_t value, int least_digits)
{
    for (int digit = 7; digit >= 0; digit--)
        if (digit < least_digits || value >> 4 * digit)
            buffer_add_byte(out, "0123456789ABCDEF"[value >> 4 * digit & 0xf]);
    buffer_add_byte(out, ' ');
}

uint32_t r2rmap_write(struct r2r_methods *methods, struct assembly_finder finder,
                      struct buffer *out)
{
    const struct r2r *r2r = methods->r2r;
    SCOPED_BUFFER(name);
    uint32_t unnamed = 0;
    add_header(methods, out);
    for (uint32_t first = 0, next; first < r2r->function_count; first = next) {
        struct r2r_method method;
        bool has_entry = r2r_methods_find_entry(methods, first, &method.entry);
        uint32_t entry;
        for (next = first + 1; has_entry && next < r2r->function_count &&
                               r2r_methods_find_entry(methods, next, &entry) &&
                               entry == method.entry;)
            next++;
        uint32_t start = r2r_function_start(r2r, first), end = r2r_function_end(r2r, next - 1);
        buffer_truncate(&name, 0);
        if (has_entry && start < end && r2r_methods_spell(methods, finder, &method, &name)) {
            add_column(out, start, 8);
            add_column(out, end - start, 2);
            text_add_printable(out, buffer_span(&name));
            buffer_add_byte(out, '\n');
        } else {
            unnamed += next - first;
        }
    }
    return unnamed;
}
