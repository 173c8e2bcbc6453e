#include "cli/commands.h"

#include "base/text.h"

const struct command *const all_commands[] = {
#define COMMAND(name) &name##_command,
#include "commands.inc"
#undef COMMAND
    NULL,
};

static const char *const perf_commands[] = {
    "annotate", "archive", "bench",  "buildid-cache", "buildid-list", "c2c",  "config",    "daemon", "data",
    "evlist",   "ftrace",  "inject", "iostat",        "kallsyms",     "kmem", "kvm",       "kwork",  "list",
    "lock",     "mem",     "probe",  "sched",         "stat",         "test", "timechart", "top",    "trace",
};

struct error *command_find(const char *name, const struct command **out)
{
    struct nearest nearest = {.word = name};
    for (const struct command *const *command = all_commands; *command; command++) {
        if (text_equals((*command)->name, name)) {
            *out = *command;
            return NULL;
        }
        nearest_consider(&nearest, (*command)->name);
    }
    for (size_t i = 0; i < ARRAY_SIZE(perf_commands); i++)
        if (text_equals(perf_commands[i], name))
            return error_hint(error_new("sear does not have perf's '%s' command", name),
                              "'sear help' lists the commands that it has.");
    struct error *error = error_new("'%s' is not a sear command", name);
    if (nearest.best)
        return error_hint(error, "Did you mean '%s'?", nearest.best);
    return error_hint(error, "'sear help' lists the commands.");
}
