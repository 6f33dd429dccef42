#include "system/privileges.h"

#include "base/cursor.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t privileges_held(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return (uint64_t)sets[1].effective << 32 | sets[0].effective;
}

bool privileges_keep(uint64_t capabilities)
{
    capabilities &= privileges_held();
    /* Without CAP_SETPCAP the bounding set stays, and no-new-privs makes it moot. */
    for (int i = 0; i < 64; i++)
        if (!(capabilities >> i & 1))
            prctl(PR_CAPBSET_DROP, i, 0, 0, 0);
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    for (int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++)
        sets[i].effective = sets[i].permitted = (uint32_t)(capabilities >> 32 * i);
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_capset, &header, sets) == 0;
}

struct call_filter call_filter_begin(void)
{
    struct call_filter filter = {seccomp_init(SCMP_ACT_ERRNO(ENOSYS)), -ENOMEM};
    if (filter.rules)
        filter.error = seccomp_attr_set(filter.rules, SCMP_FLTATR_API_SYSRAWRC, true);
    return filter;
}

static void add_rule(struct call_filter *filter, const char *name, const struct scmp_arg_cmp *test)
{
    int number = seccomp_syscall_resolve_name(name);
    if (!filter->error && number >= 0)
        filter->error =
            seccomp_rule_add_array(filter->rules, SCMP_ACT_ALLOW, number, test != NULL, test);
}

void call_filter_allow(struct call_filter *filter, const char *names)
{
    for (struct cursor words = cursor_over(span_from(names)); cursor_left(&words);) {
        char name[32];
        struct span word = cursor_word(&words);
        snprintf(name, sizeof(name), "%.*s", SPAN_ARGS(word));
        add_rule(filter, name, NULL);
    }
}

void call_filter_allow_if(struct call_filter *filter, const char *name, unsigned argument,
                          uint32_t mask, uint32_t value)
{
    add_rule(filter, name, &(struct scmp_arg_cmp){argument, SCMP_CMP_MASKED_EQ, mask, value});
}

bool call_filter_apply(struct call_filter *filter)
{
    int error = filter->error ? filter->error : seccomp_load(filter->rules);
    seccomp_release(filter->rules);
    errno = -error;
    return !error;
}
