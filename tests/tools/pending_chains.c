/*
 * pending_chains PID: prints what the process has pending, with no BPF. A line has a count, a kind
 * of wait or "running", an endpoint and the frames, with tabs between. The last says how sure that
 * is.
 */
#include "capture/pending_chains.h"
#include "base/clock.h"
#include "tests/tools/live_process.h"

#include <stdio.h>

static void print_group(const struct model *model, const struct pending_group *group)
{
    size_t count;
    const frame_id *frames = model_stack(model, group->stack, &count);
    printf("%g\t%s\t%.*s", group->count,
           group->is_running ? "running" : wait_kind_name(group->wait),
           SPAN_ARGS(model_text(model, group->endpoint)));
    for (size_t i = 0; i < count; i++)
        printf("\t%.*s", SPAN_ARGS(model_text(model, model_frame(model, frames[i]).name)));
    putchar('\n');
}

int main(int count, char **arguments)
{
    static struct live_process live;
    static struct pending_chains chains;
    if (count != 2 || !live_process_open_managed(&live, arguments[1]) ||
        pending_chains_read_all(&live.symbolizer, &live.names, clock_now() + 60 * SECOND,
                                &chains) != PENDING_READ)
        return 1;
    live_process_resolve(&live);
    VECTOR_FOR_EACH (group, &chains.groups)
        print_group(&live.model, group);
    puts(chains.answer.is_sampled ? "estimated" : "exact");
    return 0;
}
