/* Commands and their options, as tables. Parsing, help, the manual and completion all read them. */
#pragma once

#include "base/message.h"

struct option_spec {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what to call it, such as TIME; NULL for a switch */
    const char *help;
    bool (*read)(const char *value, void *target); /* says what is wrong on failure */
    const char *choices;                           /* separated by blanks; or NULL */
};

struct option_group {
    const char *title;
    const struct option_spec *options; /* up to a zeroed one */
    size_t offset;                     /* of their target within the command's options */
};

enum operands {
    OPERANDS_NONE,
    OPERANDS_FILES,
    OPERANDS_COMMAND, /* after "--" */
};

struct command_spec {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    const char *examples;              /* a command line on each line */
    const struct option_group *groups; /* up to a zeroed one */
    enum operands operands;
    int (*run)(int count, char **arguments);
};

struct arguments {
    bool wants_help;
    char **operands; /* up to a NULL; NULL if there is none */
    size_t operand_count;
    uint64_t given; /* a bit for each option, in the order of OPTIONS_FOR_EACH */
};

/* words[0] is skipped. Says what is wrong on failure. */
bool arguments_read(const struct command_spec *command, int count, char **words, void *options,
                    struct arguments *arguments);

#define OPTIONS_FOR_EACH(option, group, command)                                                   \
    for (const struct option_group *(group) = (command)->groups; (group) && (group)->options;      \
         (group)++)                                                                                \
        for (const struct option_spec *(option) = (group)->options; (option)->name; (option)++)
