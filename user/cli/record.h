/* `dotprof record`: capture, print a summary, write a profile. */
#pragma once

/* Returns the exit status. */
int record_main(int count, char **arguments);
