/* `dotprof symbols IMAGE`: a ReadyToRun image's methods, as an r2rmap. */
#pragma once

/* Returns the exit status. */
int symbols_main(int count, char **arguments);
