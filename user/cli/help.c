#include "cli/help.h"

#include "cli/exit_status.h"

#include <stdio.h>

static const char help[] =
    "Usage: dotprof [record] [OPTIONS] [-- COMMAND...]\n"
    "       dotprof symbols IMAGE    a ReadyToRun image's methods, as an r2rmap\n"
    "\n"
    "Shows where CPU time goes, who induces .NET GCs and who allocates. Run it as root.\n"
    "\n"
    "Scope (default: every process; several options add up):\n"
    "  -p, --pid N[,N]        these processes\n"
    "      --comm NAME        processes of this name; `dotnet App.dll` is also App\n"
    "      --cgroup PATH      processes in or below this cgroup\n"
    "  -- COMMAND...          run this, with its descendants\n"
    "\n"
    "Options:\n"
    "  -d, --duration TIME    30, 30s, 1.5m or 500ms (default: until Ctrl-C, or until\n"
    "                         COMMAND or the last --pid ends)\n"
    "  -o, --output FILE      the pprof file, or - for standard output (dotprof.pb.gz)\n"
    "  -F, --frequency HZ     CPU samples a second on each CPU (99)\n"
    "  -e, --events LIST      of cpu, gc and alloc (all)\n"
    "      --symbol-path DIR|URL  another place for PDBs, r2rmaps and debug files: a\n"
    "                         directory, store or server; repeatable\n"
    "      --symbol-cache DIR where downloads are kept (/var/cache/dotprof)\n"
    "      --names LIST       sources of managed names: memory, image, r2rmap,\n"
    "                         jitdump and perfmap (all)\n"
    "      --max-stacks N     entries in the kernel's map of stacks (32768)\n"
    "      --buffer-size SIZE the kernel's buffer for new stacks (8M)\n"
    "  -h, --help\n"
    "      --version\n"
    "\n"
    "Examples:\n"
    "  dotprof --duration 10\n"
    "  dotprof --comm Shop --events gc,alloc --duration 1m\n"
    "  dotprof -o build.pb.gz -- dotnet build\n";

static int print(const char *text)
{
    return fputs(text, stdout) >= 0 && fflush(stdout) == 0 ? STATUS_DONE : STATUS_FAILED;
}

int help_print(void)
{
    return print(help);
}

int help_print_version(void)
{
    return print("dotprof 0.1.0\n");
}
