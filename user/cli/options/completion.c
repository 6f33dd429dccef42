/* Completion scripts for bash and zsh. */
#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/options/help.h"

enum value_kind {
    VALUE_FREE,
    VALUE_CHOICE,
    VALUE_LIST,
    VALUE_FILE,
    VALUE_DIRECTORY,
    VALUE_PID,
};

/* Judged by what the help calls the value. */
static enum value_kind kind_of(const struct option_spec *option)
{
    struct span value = span_from(option->value);
    if (option->choices)
        return span_is(value, "LIST") ? VALUE_LIST : VALUE_CHOICE;
    if (span_contains(value, "FILE"))
        return VALUE_FILE;
    if (span_contains(value, "DIR") || span_contains(value, "PATH"))
        return VALUE_DIRECTORY;
    return strcmp(option->name, "pid") == 0 ? VALUE_PID : VALUE_FREE;
}

static void add_command_names(struct buffer *out)
{
    const struct command_spec *command;
    for (size_t i = 0; (command = commands_at(i)); i++)
        buffer_printf(out, "%s ", command->name);
    buffer_add_text(out, "help");
}

static const char bash_head[] =
    "# bash completion for dotprof.\n"
    "# shellcheck shell=bash\n\n"
    "_dotprof_offer() {\n"
    "    mapfile -t COMPREPLY < <(compgen \"$@\" -- \"$word\")\n"
    "}\n\n"
    "_dotprof_paths() {\n"
    "    compopt -o filenames 2>/dev/null\n"
    "    _dotprof_offer \"$1\"\n"
    "}\n\n"
    "_dotprof_list() {\n"
    "    local before=${word%\"${word##*,}\"}\n"
    "    word=${word##*,}\n"
    "    _dotprof_offer -P \"$before\" -W \"$1\"\n"
    "}\n\n"
    "_dotprof_pids() {\n"
    "    local all=(/proc/[0-9]*)\n"
    "    _dotprof_list \"${all[*]#/proc/}\"\n"
    "}\n\n"
    "_dotprof() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local command=${COMP_WORDS[1]} commands options operands='' i\n"
    "    COMPREPLY=()\n"
    "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
    "        [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
    "        if ((i + 1 == COMP_CWORD)); then _dotprof_paths -c; else _dotprof_paths -f; fi\n"
    "        return\n"
    "    done\n"
    "    # bash splits --option=value into three words.\n"
    "    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    [[ $word == = ]] && word=''\n"
    "    [[ $command == -* ]] && command=record\n";

static const char bash_tail[] = "    esac\n"
                                "    if [[ $word != -* && $operands == files ]]; then\n"
                                "        _dotprof_paths -f\n"
                                "    elif [[ $word != -* && $operands ]]; then\n"
                                "        _dotprof_offer -W \"$operands\"\n"
                                "    else\n"
                                "        ((COMP_CWORD == 1)) && options+=' --version'\n"
                                "        _dotprof_offer -W \"$options\"\n"
                                "    fi\n"
                                "}\n\n"
                                "complete -F _dotprof dotprof\n";

static void add_bash_value(struct buffer *out, const struct option_spec *option)
{
    static const char *const actions[] = {
        [VALUE_FREE] = ":",
        [VALUE_CHOICE] = "_dotprof_offer -W",
        [VALUE_LIST] = "_dotprof_list",
        [VALUE_FILE] = "_dotprof_paths -f",
        [VALUE_DIRECTORY] = "_dotprof_paths -d",
        [VALUE_PID] = "_dotprof_pids",
    };
    buffer_printf(out, "        --%s", option->name);
    if (option->letter)
        buffer_printf(out, " | -%c", option->letter);
    buffer_printf(out, ") %s", actions[kind_of(option)]);
    if (option->choices)
        buffer_printf(out, " '%s'", option->choices);
    buffer_add_text(out, "; return ;;\n");
}

static void add_bash_command(struct buffer *out, const struct command_spec *command)
{
    buffer_printf(out, "    %s)\n        case $option in\n", command->name);
    OPTIONS_FOR_EACH (option, group, command)
        if (option->value)
            add_bash_value(out, option);
    buffer_add_text(out, "        esac\n        options='");
    OPTIONS_FOR_EACH (option, group, command)
        buffer_printf(out, "--%s ", option->name);
    buffer_printf(out, "--help' operands='%s'\n        ;;\n",
                  command == &completion_command        ? "bash zsh"
                  : command->operands == OPERANDS_FILES ? "files"
                                                        : "");
}

static void add_bash(struct buffer *out)
{
    buffer_printf(out, "%s    commands='", bash_head);
    add_command_names(out);
    buffer_add_text(out, "'\n"
                         "    if [[ $word != -* && ($COMP_CWORD == 1 || $option == help) ]]; then\n"
                         "        _dotprof_offer -W \"$commands\"\n"
                         "        return\n"
                         "    fi\n"
                         "    case $command in\n");
    const struct command_spec *command;
    for (size_t i = 0; (command = commands_at(i)); i++)
        add_bash_command(out, command);
    buffer_add_text(out, bash_tail);
}

/* Within single quotes, in a specification for _arguments or _describe. */
static void add_zsh_text(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            buffer_add_text(out, "'\\'");
        else if (strchr("[]:\\", *text))
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, *text);
    }
}

static void add_zsh_option(struct buffer *out, const struct option_spec *option)
{
    static const struct {
        const char *before, *after;
    } actions[] = {
        [VALUE_FREE] = {" ", ""},
        [VALUE_CHOICE] = {"(", ")"},
        [VALUE_LIST] = {"_sequence compadd - ", ""},
        [VALUE_FILE] = {"_files", ""},
        [VALUE_DIRECTORY] = {"_files -/", ""},
        [VALUE_PID] = {"_sequence _pids", ""},
    };
    const char *joint = option->value ? "=" : "";
    if (option->letter)
        buffer_printf(out, "            '*'{-%c%s,--%s%s}'[", option->letter, *joint ? "+" : "",
                      option->name, joint);
    else
        buffer_printf(out, "            '*--%s%s[", option->name, joint);
    add_zsh_text(out, option->help);
    buffer_add_byte(out, ']');
    if (option->value) {
        buffer_add_byte(out, ':');
        add_zsh_text(out, option->value);
        buffer_printf(out, ":%s%s%s", actions[kind_of(option)].before,
                      option->choices ? option->choices : "", actions[kind_of(option)].after);
    }
    buffer_add_text(out, "' \\\n");
}

static void add_zsh_command(struct buffer *out, const struct command_spec *command)
{
    buffer_printf(out, "    %s)\n        _arguments -s \\\n", command->name);
    OPTIONS_FOR_EACH (option, group, command)
        add_zsh_option(out, option);
    buffer_printf(out, "            {-h,--help}'[show the help]' $first%s\n        ;;\n",
                  command == &completion_command        ? " ':shell:(bash zsh)'"
                  : command->operands == OPERANDS_FILES ? " '*:file:_files'"
                                                        : "");
}

static const char zsh_dispatch[] =
    "    )\n"
    "    if ((dashes < CURRENT)); then\n"
    "        shift $dashes words\n"
    "        ((CURRENT -= dashes))\n"
    "        _normal\n"
    "        return\n"
    "    elif [[ $PREFIX != -* && ($CURRENT == 2 || $words[2] == help) ]]; then\n"
    "        _describe command subcommands\n"
    "        return\n"
    "    elif [[ $words[2] != -* ]]; then\n"
    "        command=$words[2]\n"
    "        shift words\n"
    "        ((CURRENT--))\n"
    "    elif ((CURRENT == 2)); then\n"
    "        first=('--version[show the version]')\n"
    "    fi\n"
    "    case $command in\n";

/* It works both from a file in $fpath and when sourced. */
static const char zsh_tail[] = "    esac\n"
                               "}\n\n"
                               "if [[ $funcstack[1] == _dotprof ]]; then\n"
                               "    _dotprof \"$@\"\n"
                               "else\n"
                               "    compdef _dotprof dotprof\n"
                               "fi\n";

static void add_zsh(struct buffer *out)
{
    buffer_add_text(out, "#compdef dotprof\n\n"
                         "_dotprof() {\n"
                         "    local command=record dashes=$words[(i)--]\n"
                         "    local -a first subcommands=(\n"
                         "        'help:Show the help for a command'\n");
    const struct command_spec *command;
    for (size_t i = 0; (command = commands_at(i)); i++) {
        buffer_printf(out, "        '%s:", command->name);
        add_zsh_text(out, command->summary);
        buffer_add_text(out, "'\n");
    }
    buffer_add_text(out, zsh_dispatch);
    for (size_t i = 0; (command = commands_at(i)); i++)
        add_zsh_command(out, command);
    buffer_add_text(out, zsh_tail);
}

static int completion_main(int count, char **words)
{
    struct arguments arguments;
    if (!arguments_read(&completion_command, count, words, NULL, &arguments))
        return STATUS_USAGE;
    if (arguments.wants_help)
        return help_print(&completion_command);
    const char *shell = arguments.operand_count == 1 ? arguments.operands[0] : "";
    SCOPED_BUFFER(script);
    if (strcmp(shell, "bash") == 0) {
        add_bash(&script);
    } else if (strcmp(shell, "zsh") == 0) {
        add_zsh(&script);
    } else {
        say("completion takes one shell: bash or zsh");
        return STATUS_USAGE;
    }
    return help_print_text(&script);
}

const struct command_spec completion_command = {
    .name = "completion",
    .usage = "bash|zsh",
    .summary = "Print a completion script for a shell",
    .examples = "source <(dotprof completion bash)\n"
                "dotprof completion zsh > ~/.zfunc/_dotprof\n",
    .operands = OPERANDS_FILES,
    .run = completion_main,
};
