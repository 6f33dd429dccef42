/* Sets up a Mono that dotprof is about to start. */
#pragma once

/*
 * If the command is mono, changes the environment that it will inherit: it gets frame pointers, and
 * loads dotprof's module with what the events need. `events` has a bit for each enum event_kind.
 */
void mono_launch_prepare(char *const *command, unsigned events);
