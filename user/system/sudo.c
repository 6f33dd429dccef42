#include "system/sudo.h"

#include "base/cursor.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static bool read_id(const char *variable, uint32_t *id)
{
    const char *text = getenv(variable);
    struct cursor cursor = cursor_over(span_from(text ? text : ""));
    uint64_t number = cursor_decimal(&cursor);
    *id = (uint32_t)number;
    return !cursor.failed && !cursor_left(&cursor) && number < UINT32_MAX;
}

const struct file_owner *sudo_user(void)
{
    static _Thread_local struct file_owner user;
    return geteuid() == 0 && read_id("SUDO_UID", &user.user) && read_id("SUDO_GID", &user.group)
               ? &user
               : NULL;
}

static bool take_account(const struct passwd *account, uint32_t group)
{
    if (!account)
        return setgroups(0, NULL) == 0 && unsetenv("HOME") == 0 && unsetenv("USER") == 0 &&
               unsetenv("LOGNAME") == 0;
    return setenv("HOME", account->pw_dir, true) == 0 &&
           setenv("USER", account->pw_name, true) == 0 &&
           setenv("LOGNAME", account->pw_name, true) == 0 &&
           initgroups(account->pw_name, group) == 0;
}

bool sudo_user_become(const struct file_owner *user)
{
    return take_account(getpwuid(user->user), user->group) && setgid(user->group) == 0 &&
           setuid(user->user) == 0;
}
