#include "symbols/native/native_details.h"

#include "formats/elf/demangle.h"

enum {
    MAX_TEXT_SIZE = 16 * 1024,
};

static void add_string(struct buffer *out, struct span text)
{
    buffer_add(out, span_head(text, MAX_TEXT_SIZE));
    buffer_add_byte(out, '\0');
}

static struct span or_empty(const char *text)
{
    return span_from(text ? text : "");
}

void native_details_add_question(struct buffer *questions, struct detail_question question)
{
    buffer_add_uint(questions, question.address, sizeof(uint64_t));
    buffer_add_byte(questions, question.is_managed);
    buffer_add_uint(questions, question.method_start, sizeof(uint64_t));
    add_string(questions, or_empty(question.symbol));
}

static void add_frame(struct buffer *answers, const struct source_frame *frame)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(path);
    if (frame->function)
        demangle_add(&name, frame->function);
    if (frame->file && frame->file[0] != '/' && frame->directory && frame->directory[0] == '/')
        buffer_printf(&path, "%s/", frame->directory);
    buffer_add(&path, or_empty(frame->file));
    add_string(answers, buffer_span(&name));
    add_string(answers, or_empty(frame->function));
    add_string(answers, buffer_span(&path));
    buffer_add_uint(answers, frame->line, sizeof(frame->line));
}

static void answer_next(const struct dwarf_lines *lines, struct cursor *questions,
                        struct buffer *answers)
{
    uint64_t address = cursor_u64(questions);
    bool is_managed = cursor_u8(questions);
    uint64_t method_start = cursor_u64(questions);
    struct span symbol = cursor_string(questions);
    struct source_frame frames[MAX_INLINE_DEPTH] = {0};
    size_t count = is_managed ? 0 : dwarf_lines_find(lines, address, frames);
    if (is_managed)
        frames[0] = dwarf_lines_find_line(lines, address, method_start);
    else if (symbol.size)
        frames[0].function = symbol.data;
    count = count ? count : 1;
    buffer_add_byte(answers, (int)count);
    for (size_t i = 0; i < count; i++)
        add_frame(answers, &frames[i]);
}

/* In the sandbox, whose end frees everything. */
static void answer_all(struct span questions, const struct span files[SANDBOX_FILES],
                       struct buffer *answers)
{
    static struct elf_image elf, shared;
    static struct dwarf_lines lines;
    if (!elf.elf && elf_image_open(files[0], &elf))
        dwarf_lines_open(&lines, &elf, elf_image_open(files[1], &shared) ? &shared : NULL);
    for (struct cursor cursor = cursor_over(questions); cursor_left(&cursor);)
        answer_next(&lines, &cursor, answers);
}

int native_details_open(int dwarf, int shared)
{
    return sandbox_open(answer_all, (int[SANDBOX_FILES]){dwarf, shared});
}

size_t native_details_read_answer(struct cursor *answers,
                                  struct frame_details frames[MAX_INLINE_DEPTH])
{
    size_t count = cursor_u8(answers);
    answers->failed |= count > MAX_INLINE_DEPTH;
    for (size_t i = 0; i < count && !answers->failed; i++) {
        frames[i].name = cursor_string(answers);
        frames[i].system_name = cursor_string(answers);
        frames[i].path = cursor_string(answers);
        frames[i].line = cursor_u32(answers);
    }
    return answers->failed ? 0 : count;
}
