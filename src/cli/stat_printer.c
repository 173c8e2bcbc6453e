#include "cli/stat_printer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/disarmed.h"
#include "base/path.h"
#include "cli/color_option.h"

#define NAMES_IN_A_REASON 3

static struct error *open_file(struct stat_printer *printer)
{
    const struct stat_settings *settings = printer->settings;
    TRY(path_check_links(settings->output));
    int fd = open(settings->output, O_WRONLY | O_CREAT | O_CLOEXEC | (settings->appends ? O_APPEND : O_TRUNC), 0666);
    if (fd < 0)
        return error_system(errno, "cannot write '%s'", settings->output);
    printer->out = output_to(fd, settings->output);
    printer->owns_descriptor = true;
    char date[sizeof "Thu Jan  1 00:00:00 1970\n"];
    if (!settings->json && !settings->quiet && ctime_r(&(time_t){time(NULL)}, date))
        output_printf(&printer->out, "# started on %s\n", date);
    return output_flush(&printer->out);
}

static struct error *open_destination(struct stat_printer *printer)
{
    const struct stat_settings *settings = printer->settings;
    if (settings->output && !text_equals(settings->output, "-"))
        return open_file(printer);
    if (!settings->log_fd) {
        printer->out = output_to(STDERR_FILENO, "standard error");
        return NULL;
    }
    int fd = (int)settings->log_fd, flags = fcntl(fd, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
        return error_hint(error_new("--log-fd: descriptor %d is not open for writing", fd),
                          "Have the shell open it: %d>FILE.", fd);
    if (settings->appends)
        fcntl(fd, F_SETFL, flags | O_APPEND);
    printer->out = output_to(fd, "the descriptor of --log-fd");
    return NULL;
}

static char *join_words(char *const *words)
{
    CLEANUP(output_free) struct output text = {0};
    for (char *const *word = words; *word; word++)
        output_printf(&text, "%s%s", word == words ? "" : " ", *word);
    return xstrdup(output_string(&text));
}

static void name_subject(struct stat_printer *printer, enum target_kind kind, char *const *command)
{
    const struct target_options *target = &printer->settings->target;
    struct stat_setup *setup = &printer->setup;
    if (kind == TARGET_COMMAND) {
        setup->subject = STAT_OF_COMMAND;
        setup->subject_text = printer->command_text = join_words(command);
    } else if (kind == TARGET_TASKS) {
        setup->subject = target->pids ? STAT_OF_PROCESSES : STAT_OF_THREADS;
        setup->subject_text = target->pids ? target->pids : target->tids;
    } else {
        setup->subject = target->cpus && !target->all_cpus ? STAT_OF_CPUS : STAT_OF_WHOLE_SYSTEM;
        setup->subject_text = target->cpus;
    }
}

struct error *stat_printer_open(struct stat_printer *printer, const struct stat_settings *settings,
                                const struct counting_options *counters, char *const *command)
{
    printer->settings = settings;
    for (size_t index = 0; index < counters->events->events.count; index++) {
        const char *cgroup = cgroup_name_of(counters->cgroups, index);
        vec_push(&printer->events, (struct stat_event){&counters->events->events.items[index],
                                                       !cgroup && counters->cgroups->count ? "" : cgroup});
    }
    printer->setup = (struct stat_setup){settings->style, printer->events.items, printer->events.count};
    name_subject(printer, counters->target->kind, command);
    TRY(open_destination(printer));
    printer->setup.style.is_colored = color_is_wanted(CHOICE_UNSET, &printer->out);
    return NULL;
}

void stat_printer_close(struct stat_printer *printer)
{
    stat_view_freep(&printer->view);
    if (printer->owns_descriptor)
        close(printer->out.fd);
    output_free(&printer->out);
    output_free(&printer->absences);
    vec_free(&printer->events);
    vec_free(&printer->readings);
    free(printer->command_text);
}

static bool is_same_reason(const struct error *a, const struct error *b)
{
    return a && b && text_equals(a->message, b->message);
}

/* Nothing if an earlier event had the same reason, and so has spoken for this one. */
static void describe_absence(const struct counting *counting, size_t event, struct output *out)
{
    const struct error *reason = counting->absences.items[event];
    size_t sharers = 0;
    for (size_t other = 0; other < counting->absences.count; other++) {
        if (!is_same_reason(reason, counting->absences.items[other]))
            continue;
        if (other < event)
            return;
        if (++sharers > NAMES_IN_A_REASON)
            continue;
        output_text(out, sharers == 1 ? "sear: cannot count " : ", ");
        output_disarmed(out, counting->events->events.items[other].name);
    }
    if (sharers > NAMES_IN_A_REASON)
        output_printf(out, " and %zu more", sharers - NAMES_IN_A_REASON);
    if (sharers)
        output_printf(out, ": %s.%s%s\n", reason->message, reason->hint ? " " : "", reason->hint ? reason->hint : "");
}

/* These happen in the kernel, which counts them for user space without complaint, and always as 0. */
static bool is_blind(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->exclude_kernel &&
           (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
            attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static void describe_blindness(const struct counting *counting, struct output *out)
{
    size_t count = 0;
    vec_foreach (event, &counting->events->events) {
        if (!is_blind(&event->attr))
            continue;
        output_text(out, count++ ? ", " : "sear: 0 means unseen for ");
        output_disarmed(out, event->name);
    }
    if (count)
        output_text(out, ": only the kernel does that. Count without :u, as root or with "
                         "kernel.perf_event_paranoid=1.\n");
}

/* Only once the counters are open do the events have their final names. */
static void meet_counters(struct stat_printer *printer, const struct counting *counting)
{
    printer->view = stat_view_new(&printer->setup);
    for (size_t event = 0; event < counting->absences.count; event++)
        describe_absence(counting, event, &printer->absences);
    describe_blindness(counting, &printer->absences);
}

static void print_raw_reading(const struct stat_printer *printer, const struct meter *meter)
{
    fprintf(stderr, "%s: %d: %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", printer->events.items[meter->event].spec->name,
            meter->cpu, meter->value, meter->enabled_ns, meter->running_ns);
}

static struct stat_snapshot take_snapshot(struct stat_printer *printer, const struct counting_moment *moment)
{
    if (!printer->view)
        meet_counters(printer, moment->counting);
    printer->readings.count = 0;
    vec_foreach (meter, &moment->counting->meters) {
        vec_push(&printer->readings, (struct stat_reading){.event = meter->event,
                                                           .cpu = meter->cpu,
                                                           .tid = meter->tid,
                                                           .comm = meter->thread_name,
                                                           .not_supported = meter->is_absent,
                                                           .value = meter->value,
                                                           .enabled = meter->enabled_ns,
                                                           .running = meter->running_ns,
                                                           .has_residence = meter->has_residence,
                                                           .residence = meter->residence_ns});
        if (printer->settings->verbosity && !meter->is_absent)
            print_raw_reading(printer, meter);
    }
    struct stat_snapshot snapshot = {printer->readings.items, printer->readings.count, moment->elapsed_ns};
    if (moment->workload && printer->setup.subject == STAT_OF_COMMAND) {
        snapshot.has_usage = true;
        snapshot.user_ns = 1000 * moment->workload->cpu_time.user_us;
        snapshot.system_ns = 1000 * moment->workload->cpu_time.kernel_us;
    }
    return snapshot;
}

struct error *stat_print_interval(struct stat_printer *printer, const struct counting_moment *moment)
{
    if (printer->settings->quiet)
        return NULL;
    struct stat_snapshot snapshot = take_snapshot(printer, moment);
    stat_view_print_interval(printer->view, &snapshot, &printer->out);
    return output_flush(&printer->out);
}

void stat_printer_add_run(struct stat_printer *printer, const struct counting_moment *moment)
{
    if (printer->settings->quiet)
        return;
    struct stat_snapshot snapshot = take_snapshot(printer, moment);
    stat_view_add_run(printer->view, &snapshot);
}

/* Where a parser may be reading the counts, nothing else is written. */
static struct error *tell_absences(struct stat_printer *printer)
{
    const char *lines = output_string(&printer->absences);
    bool stderr_is_free = printer->out.fd != STDERR_FILENO && printer->out.fd != STDOUT_FILENO;
    if (printer->setup.style.format == STAT_TEXT)
        output_text(&printer->out, lines);
    else if (stderr_is_free || isatty(STDERR_FILENO))
        fputs(lines, stderr);
    printer->absences.size = 0;
    return output_flush(&printer->out);
}

struct error *stat_print_runs(struct stat_printer *printer)
{
    if (!printer->view)
        return NULL;
    if (!printer->settings->schedule.interval_ms || printer->settings->summary)
        stat_view_print_runs(printer->view, &printer->out);
    TRY(output_flush(&printer->out));
    return tell_absences(printer);
}
