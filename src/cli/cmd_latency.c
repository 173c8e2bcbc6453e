
#include "cli/commands.h"
#include "cli/console.h"
#include "view/latency.h"

#define FIELD(name) offsetof(struct latency_options, name)

static const struct option_spec own_options[] = {
    {'x', "exec", OPTION_STRING, FIELD(file), "FILE", "the function's program or library (default: the kernel)"},
    {'p', "pid", OPTION_STRING, FIELD(target.pids), "PIDS", "watch these processes, and what they start"},
    {'t', "tid", OPTION_STRING, FIELD(target.tids), "TIDS", "watch these threads"},
    {'a', "all-cpus", OPTION_FLAG, FIELD(target.all_cpus), NULL, "watch the whole machine"},
    {'i', "no-inherit", OPTION_FLAG, FIELD(no_inherit), NULL,
     "leave out new threads and children, and trap no other process"},
    {0},
};

static struct error *run_latency(struct invocation *call)
{
    struct latency_options options = {.notifier = console_notifier(false)};
    TRY(options_parse(&latency_command, &options, call));
    const struct target_options *target = &options.target;
    if (!call->argc || (call->argc == 1 && !target->pids && !target->tids && !target->all_cpus))
        return error_hint(error_new("%s", call->argc ? "there is nothing to watch" : "no function was named"),
                          "Write `sear latency -x ./program FUNCTION -- COMMAND`, or give -p PID or -a.");
    options.function = call->argv[0];
    options.command = call->argv + 1;
    AUTO_FREE struct latency_result *result = xcalloc(1, sizeof *result);
    TRY(latency_run(&options, result));
    call->status = result->status;
    CLEANUP(output_free) struct output out = console_output();
    latency_write(&options, result, &out);
    return output_flush(&out);
}

const struct command latency_command = {
    .name = "latency",
    .summary = "Time every call of a function, and show how the durations are spread",
    .usage = "[-x FILE] FUNCTION -- COMMAND [ARGUMENTS]\n"
             "[-x FILE] FUNCTION -p PIDS | -t TIDS | -a [-- COMMAND]",
    .description = "It needs root, and leaves no probe behind. With -p, -t or -a a command only sets the duration; "
                   "without one, end with Ctrl-C. sear exits with the command's status.",
    .groups = (const struct option_group[]){{own_options}, {0}},
    .operand = {.value = "FUNCTION"},
    .run = run_latency,
};
