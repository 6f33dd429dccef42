/* --help and --version. Both return the exit status. */
#pragma once

int help_print(void);
int help_print_version(void);
