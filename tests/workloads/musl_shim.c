/* What Debian's libstdc++ and libgcc_s want from glibc, so that they load under musl. */
#include <link.h>
#include <locale.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

/* The start of glibc's struct dl_find_object. */
struct found_object {
    uint64_t flags;
    uintptr_t start, end, link_map, eh_frame_header;
};

struct search {
    uintptr_t address;
    struct found_object *found;
};

struct destructor {
    void (*destroy)(void *);
    void *object;
    struct destructor *next;
};

static pthread_key_t destructors;

char is_single_threaded __asm__("__libc_single_threaded");
unsigned cpu_model[4] __asm__("__cpu_model");
int init_cpu_model(void) __asm__("__cpu_indicator_init");
uint32_t random_word(void) __asm__("arc4random");
size_t format_time(char *to, size_t size, const char *format, const struct tm *time,
                   locale_t locale) __asm__("__strftime_l");
int at_thread_exit(void (*destroy)(void *), void *object) __asm__("__cxa_thread_atexit_impl");
int find_object(uintptr_t address, struct found_object *found) __asm__("_dl_find_object");

int init_cpu_model(void)
{
    return 0;
}

uint32_t random_word(void)
{
    return (uint32_t)random();
}

size_t format_time(char *to, size_t size, const char *format, const struct tm *time,
                   locale_t locale)
{
    return strftime_l(to, size, format, time, locale);
}

static void run_destructors(void *list)
{
    for (struct destructor *each = list, *next; each; each = next) {
        next = each->next;
        each->destroy(each->object);
        free(each);
    }
}

__attribute__((constructor)) static void create_key(void)
{
    if (pthread_key_create(&destructors, run_destructors))
        abort();
}

/* By this the runtime learns that a thread has ended. */
int at_thread_exit(void (*destroy)(void *), void *object)
{
    struct destructor *added = malloc(sizeof(*added));
    if (!added)
        abort();
    *added = (struct destructor){destroy, object, pthread_getspecific(destructors)};
    return pthread_setspecific(destructors, added);
}

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    int is_found = 0;
    *search->found = (struct found_object){0};
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        is_found |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            search->found->eh_frame_header = start;
    }
    return is_found;
}

/* C++ exceptions need this one. */
int find_object(uintptr_t address, struct found_object *found)
{
    return dl_iterate_phdr(search_object, &(struct search){address, found}) ? 0 : -1;
}
