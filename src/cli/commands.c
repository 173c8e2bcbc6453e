#include "cli/commands.h"

#include "base/text.h"

const struct command *const all_commands[] = {
#define COMMAND(name) &name##_command,
#include "commands.inc"
#undef COMMAND
    NULL,
};

/* perf's other commands, and the nearest thing that sear has. */
static const struct {
    const char *name, *advice;
} lacking_commands[] = {
    {"bench", "'sear compare' times two commands of your own, and 'sear stat -r' one."},
    {"c2c", "'sear record -d -W' and 'sear report --mem-mode -s dcacheline,snoop' show contended cache lines."},
    {"check", "'sear version --build-options' lists what this build can do."},
    {"daemon", "'sear record --switch-output' records without end, and 'sear push' sends the pieces to a store."},
    {"data", "'sear export' converts a recording for other tools, and 'sear script' prints it as text."},
    {"ftrace", "'sear latency FUNCTION' times the calls of a kernel function, and 'sear probe' traces them."},
    {"iostat", "'sear stat -a -e' counts the events of I/O units that 'sear list pmu' shows."},
    {"kallsyms", "'sear probe --funcs PATTERN' searches the kernel's functions."},
    {"kmem", "'sear record -g -e kmem:kmalloc' and 'sear report' show who allocates in the kernel."},
    {"kvm", "'sear stat -e kvm:kvm_exit' counts a guest's exits. To profile a guest, run sear inside it."},
    {"kwork", "'sear record -a -e irq:softirq_entry,workqueue:workqueue_execute_start' records the kernel's work."},
    {"lock", "'sear flame --off-cpu' shows where threads wait, for locks too."},
    {"mem", "'sear record -d -W -e EVENT' samples memory accesses, and 'sear report --mem-mode' shows them."},
    {"sched", "'sear flame --off-cpu' shows the time spent blocked, and waiting for a CPU."},
    {"test", "'sear doctor' tries what this machine allows."},
    {"timechart", "'sear flame --off-cpu -o FILE.html' draws each thread on a timeline."},
    {"trace", "'sear record -e raw_syscalls:sys_enter' and 'sear script' list system calls."},
};

struct error *command_find(const char *name, const struct command **out)
{
    struct nearest nearest = {.word = name};
    const char *contained = NULL;
    for (const struct command *const *command = all_commands; *command; command++) {
        if (text_equals((*command)->name, name)) {
            *out = *command;
            return NULL;
        }
        nearest_consider(&nearest, (*command)->name);
        if (strcasestr(name, (*command)->name))
            contained = (*command)->name;
    }
    for (size_t i = 0; i < ARRAY_SIZE(lacking_commands); i++)
        if (text_equals(lacking_commands[i].name, name))
            return error_hint(error_new("sear does not have perf's '%s' command", name), "%s",
                              lacking_commands[i].advice);
    struct error *error = error_new("'%s' is not a sear command", name);
    if (nearest.best || contained)
        return error_hint(error, "Did you mean '%s'?", nearest.best ? nearest.best : contained);
    return error_hint(error, "'sear help' lists the commands.");
}
