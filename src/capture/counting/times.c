#include "capture/counting/times.h"

#include "base/file.h"
#include "base/text.h"

enum {
    MACHINE_STAT_SIZE_LIMIT = 16 << 20,
    CPU_LIMIT = 1 << 16
};

/* proc(5): "cpuN user nice system ...", in clock ticks. */
static void parse_cpu_line(char *line, cpu_times *cpus)
{
    uint64_t cpu, user, nice, system;
    uint64_t *fields[] = {&cpu, &user, &nice, &system};
    line += strlen("cpu");
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        if (!line || !text_to_u64(strsep(&line, " "), fields[i]))
            return;
    if (cpu >= CPU_LIMIT)
        return;
    uint64_t tick_us = 1000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    vec_resize(cpus, max_u64(cpus->count, cpu + 1));
    cpus->items[cpu] = (struct cpu_time){(user + nice) * tick_us, system * tick_us};
}

static void read_cpu_times(cpu_times *cpus)
{
    AUTO_FREE char *text = NULL;
    error_free(file_read("/proc/stat", MACHINE_STAT_SIZE_LIMIT, &text, NULL));
    for (char *rest = text; rest && text_starts_with(rest, "cpu");)
        parse_cpu_line(strsep(&rest, "\n"), cpus);
}

static bool needs_cpu_time(const struct event_list *list)
{
    vec_foreach (spec, &list->events)
        if (spec->tool == TOOL_EVENT_USER_TIME || spec->tool == TOOL_EVENT_SYSTEM_TIME)
            return true;
    return false;
}

void tool_times_start(struct tool_times *times, const struct counting_options *options, const struct workload *workload)
{
    if (!needs_cpu_time(options->events))
        return;
    if (options->target->kind == TARGET_CPUS) {
        read_cpu_times(&times->cpus_at_start);
    } else if (options->target->kind == TARGET_TASKS) {
        cpu_watch_start(&times->tasks, options->target);
    } else {
        CLEANUP(target_free) struct target command = {.kind = TARGET_TASKS};
        id_set_add(&command.processes, workload->pid);
        cpu_watch_start(&times->tasks, &command);
        times->command = workload;
    }
}

static struct cpu_time used_on_cpu(const cpu_times *before, const cpu_times *now, size_t cpu)
{
    if (cpu >= before->count || cpu >= now->count)
        return (struct cpu_time){0};
    struct cpu_time first = before->items[cpu], last = now->items[cpu];
    return (struct cpu_time){max_u64(last.user_us, first.user_us) - first.user_us,
                             max_u64(last.kernel_us, first.kernel_us) - first.kernel_us};
}

void tool_times_read(struct tool_times *times, struct counting *counting, uint64_t elapsed_ns)
{
    AUTO_VEC cpu_times cpus = {0};
    if (times->cpus_at_start.count)
        read_cpu_times(&cpus);
    bool command_has_ended = times->command && !times->command->pid;
    struct cpu_time of_tasks = command_has_ended ? times->command->cpu_time : cpu_watch_read(&times->tasks);
    vec_foreach (meter, &counting->meters) {
        enum tool_event tool = counting->events->events.items[meter->event].tool;
        if (!tool || meter->is_absent)
            continue;
        struct cpu_time used = cpus.items ? used_on_cpu(&times->cpus_at_start, &cpus, (size_t)meter->cpu) : of_tasks;
        uint64_t used_ns = 1000 * (tool == TOOL_EVENT_USER_TIME ? used.user_us : used.kernel_us);
        meter->value = tool == TOOL_EVENT_DURATION_TIME ? elapsed_ns : max_u64(used_ns, meter->value);
        meter->enabled_ns = meter->running_ns = elapsed_ns;
    }
}

void tool_times_free(struct tool_times *times)
{
    cpu_watch_finish(&times->tasks);
    vec_free(&times->cpus_at_start);
}
