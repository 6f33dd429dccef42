/* FUZZ_TARGET=NAME fuzz [LIBFUZZER_ARGUMENTS]. Without a name, it lists the targets. */
#include "formats/csharp/method_name.h"
#include "system/file.h"
#include "tests/fuzz/fuzz.h"

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WINDOW = 32,
    WORD = 8,
    LONGEST_NAME = 1 << 20,
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static struct target {
    const char *name;
    void (*run)(struct span);
    enum mutation mutation;
} targets[64], chosen;
static size_t target_count;

void fuzz_register(const char *name, void (*run)(struct span), enum mutation mutation)
{
    assert(target_count < COUNT_OF(targets));
    targets[target_count++] = (struct target){name, run, mutation};
}

struct span fuzz_companion(void)
{
    static struct buffer bytes;
    const char *path = getenv("FUZZ_COMPANION");
    if (!bytes.size && (!path || file_read_all(AT_FDCWD, path, SIZE_MAX, &bytes) != 0)) {
        fputs("FUZZ_COMPANION must name a file\n", stderr);
        exit(2);
    }
    return buffer_span(&bytes);
}

void fuzz_touch(struct span bytes)
{
    SCOPED_BUFFER(copy);
    buffer_add(&copy, bytes);
}

void fuzz_respell(const struct buffer *spelled)
{
    struct method_name name;
    method_name_read(buffer_span(spelled), &name);
    assert(name.csharp.size <= LONGEST_NAME);
    fuzz_touch(name.system_name);
    fuzz_touch(name.assembly);
    buffer_free(&name.csharp);
}

/* libFuzzer's own limit is wall time. It takes this signal as a request to finish. */
static void finish_at_cpu_limit(int signal_number)
{
    (void)signal_number;
    raise(SIGUSR1);
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    signal(SIGXCPU, finish_at_cpu_limit);
    if (*count == 7 && strcmp((*arguments)[1], "record") == 0)
        _Exit(fuzz_record(*arguments + 2));
    const char *name = getenv("FUZZ_TARGET");
    for (size_t i = 0; i < target_count; i++) {
        if (!name)
            puts(targets[i].name);
        else if (strcmp(name, targets[i].name) == 0)
            chosen = targets[i];
    }
    if (!chosen.run)
        exit(name ? 2 : 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    chosen.run((struct span){(const char *)data, size});
    return 0;
}

static struct span random_section(struct span file, unsigned *seed)
{
    uint64_t count = span_uint(file, offsetof(Elf64_Ehdr, e_shnum), 2);
    uint64_t header = span_uint(file, offsetof(Elf64_Ehdr, e_shoff), 8) +
                      rand_r(seed) % (count + 1) * sizeof(Elf64_Shdr);
    return span_slice(file, span_uint(file, header + offsetof(Elf64_Shdr, sh_offset), 8),
                      span_uint(file, header + offsetof(Elf64_Shdr, sh_size), 8));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (chosen.mutation == AS_STREAM || size < WINDOW || rand_r(&seed) % 8 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    if (chosen.mutation == AS_MEMORY && rand_r(&seed) % 2) {
        size_t to = rand_r(&seed) % (size / WORD), from = rand_r(&seed) % (size / WORD);
        memmove(data + to * WORD, data + from * WORD, WORD);
        return size;
    }
    struct span all = {(const char *)data, size};
    struct span part = chosen.mutation == BY_SECTION ? random_section(all, &seed) : all;
    part = part.size ? part : all;
    struct span window = span_head(span_after(part, rand_r(&seed) % part.size), WINDOW);
    LLVMFuzzerMutate((uint8_t *)window.data, window.size, window.size);
    return size;
}
