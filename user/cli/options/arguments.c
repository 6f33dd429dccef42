#include "cli/options/arguments.h"

#include "cli/commands.h"
#include "cli/options/suggestion.h"

#include <getopt.h>

enum {
    MAX_OPTIONS = 64,
    FIRST_LONG_ONLY = 256,
};

struct parser {
    const struct command_spec *command;
    struct option known[MAX_OPTIONS + 2];
    const struct option_spec *specs[MAX_OPTIONS];
    size_t offsets[MAX_OPTIONS];
    size_t count;
    char letters[2 * MAX_OPTIONS + 4];
};

static void parser_init(struct parser *parser, const struct command_spec *command)
{
    *parser = (struct parser){.command = command};
    /* Options may follow files, but not a command, whose own they are. */
    char *letter = stpcpy(parser->letters, command->operands == OPERANDS_FILES ? ":h" : "+:h");
    OPTIONS_FOR_EACH (spec, group, command) {
        size_t i = parser->count++;
        if (i == MAX_OPTIONS)
            abort();
        parser->specs[i] = spec;
        parser->offsets[i] = group->offset;
        parser->known[i] = (struct option){spec->name, spec->value != NULL, NULL,
                                           spec->letter ? spec->letter : FIRST_LONG_ONLY + (int)i};
        if (spec->letter)
            *letter++ = spec->letter;
        if (spec->letter && spec->value)
            *letter++ = ':';
    }
    parser->known[parser->count] = (struct option){"help", no_argument, NULL, 'h'};
}

static bool read_option(const struct parser *parser, int code, void *options, uint64_t *given)
{
    size_t i = 0;
    while (parser->known[i].val != (code == ':' ? optopt : code))
        i++;
    const struct option_spec *spec = parser->specs[i];
    if (code == ':' || (spec->value && !optarg[0]))
        return fail("--%s needs a value; see dotprof %s --help", spec->name, parser->command->name);
    *given |= UINT64_C(1) << i;
    return spec->read(optarg, (char *)options + parser->offsets[i]);
}

static const struct command_spec *command_with_option(struct span name)
{
    const struct command_spec *command;
    for (size_t i = 0; (command = commands_at(i)); i++)
        OPTIONS_FOR_EACH (spec, group, command)
            if (span_is(name, spec->name))
                return command;
    return NULL;
}

static bool refuse_option(const struct parser *parser, const char *word)
{
    struct span name = span_after(span_from(word), strspn(word, "-"));
    name = span_head(name, span_find(name, "="));
    struct suggestion suggestion = suggestion_for(name);
    for (size_t i = 0; i <= parser->count; i++)
        suggestion_offer(&suggestion, span_from(parser->known[i].name));
    if (parser->command == &record_command && !span_is(name, "version"))
        suggestion_offer(&suggestion, span_from("version"));
    const struct command_spec *other = command_with_option(name);
    if (span_starts_with(span_from(word), "--") && span_equals(suggestion.best, name))
        return fail("--%.*s takes no value", SPAN_ARGS(name));
    if (other && !span_equals(suggestion.best, name))
        return fail("unknown option '%s': it belongs to dotprof %s; see dotprof %s --help", word,
                    other->name, parser->command->name);
    if (suggestion.best.size)
        return fail("unknown option '%s'; did you mean --%.*s? See dotprof %s --help", word,
                    SPAN_ARGS(suggestion.best), parser->command->name);
    return fail("unknown option '%s'; see dotprof %s --help", word, parser->command->name);
}

bool arguments_read(const struct command_spec *command, int count, char **words, void *options,
                    struct arguments *arguments)
{
    struct parser parser;
    parser_init(&parser, command);
    *arguments = (struct arguments){0};
    optind = 0;
    int unread = 1;
    for (int code; (code = getopt_long(count, words, parser.letters, parser.known, NULL)) != -1;
         unread = optind) {
        if (code == '?')
            return refuse_option(&parser, words[optind > unread ? optind - 1 : unread]);
        if (code == 'h')
            arguments->wants_help = true;
        else if (!read_option(&parser, code, options, &arguments->given))
            return false;
    }
    if (command->operands == OPERANDS_NONE && optind < count)
        return fail("unexpected '%s'; see dotprof %s --help", words[optind], command->name);
    if (command->operands == OPERANDS_COMMAND && unread < count && optind == unread)
        return fail("unexpected '%s'; to profile a command, put -- before it; see dotprof --help",
                    words[optind]);
    if (command->operands == OPERANDS_COMMAND && unread < count && optind == count)
        return fail("no command follows --");
    arguments->operands = optind < count ? words + optind : NULL;
    arguments->operand_count = (size_t)(count - optind);
    return true;
}
