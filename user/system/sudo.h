/* The user who called sudo. */
#pragma once

#include "system/file.h"

/* NULL unless dotprof runs under sudo. */
const struct file_owner *sudo_user(void);
/* Takes that user's ids, groups, name and home directory. False with errno. */
bool sudo_user_become(const struct file_owner *user);
