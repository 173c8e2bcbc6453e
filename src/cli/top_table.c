#include "cli/top_table.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "capture/signals.h"
#include "cli/color_option.h"
#include "cli/console.h"
#include "cli/report_plan.h"

#define CLEAR_SCREEN "\033[H\033[2J"

enum {
    DEFAULT_ROWS = 25,
    DEFAULT_COLUMNS = 80,
    ROWS_AROUND_ENTRIES = 7
};

static struct winsize window_size(void)
{
    struct winsize size;
    bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > ROWS_AROUND_ENTRIES && size.ws_col;
    return is_known ? size : (struct winsize){DEFAULT_ROWS, DEFAULT_COLUMNS};
}

static void print_events(const struct recording *recording, struct output *out)
{
    const struct perf_event_attr *first = &recording->events.items[0]->attr;
    output_printf(out, "[%" PRIu64 "%s", (uint64_t)first->sample_period, first->freq ? "Hz" : "");
    vec_foreach (event, &recording->events)
        output_printf(out, "%c%s", event == recording->events.items ? ' ' : '/', (*event)->name);
    output_char(out, ']');
}

static void print_target(const struct target_options *target, struct output *out)
{
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    if (target->pids)
        output_printf(out, "target_pid: %s", target->pids);
    else if (target->tids)
        output_printf(out, "target_tid: %s", target->tids);
    else if (target->user)
        output_printf(out, "uid: %s", target->user);
    else if (target->cpus)
        output_printf(out, "all, CPU%s: %s", strpbrk(target->cpus, ",-") ? "s" : "", target->cpus);
    else
        output_printf(out, "all, %ld CPU%s", cpus, cpus == 1 ? "" : "s");
}

static void print_header(const struct top_session *session, int width, struct output *out)
{
    const struct top_interval *interval = &session->interval;
    output_printf(out,
                  "\n   PerfTop:%8" PRIu64 " irqs/sec  kernel:%4.1f%%  exact: %4.1f%% lost: %" PRIu64 "/%" PRIu64
                  " drop: 0/0 ",
                  top_interval_rate(interval), percent_of(interval->in_kernel, interval->samples),
                  percent_of(interval->exact, interval->samples), interval->lost, session->lost);
    print_events(profile_recording(session->profile), out);
    output_text(out, ",  (");
    print_target(&session->settings->record.recorder.target, out);
    output_char(out, ')');
    top_session_write_states(session, out);
    output_char(out, '\n');
    output_repeat(out, '-', width - 1);
    output_text(out, "\n\n");
}

static void print_first_entries(const struct report *report, struct report_section section, size_t limit,
                                const struct print_options *options, struct output *out)
{
    if (report->sections.count > 1)
        output_printf(out, "# %s\n", section.members.items[0].event->name);
    section_keep_first(report, &section, limit);
    report_print(&(struct report){report->plan, report->paths, {&section, 1}}, options, out);
}

/* The plan is made anew, since it holds on to the text of every row that it has seen. */
static struct error *print_update(const struct top_session *session, struct output *out)
{
    const struct top_settings *settings = session->settings;
    CLEANUP(plan_free) struct report_plan plan = {0};
    TRY(report_plan_make(&settings->report, session->profile, &plan));
    CLEANUP(path_set_free) struct path_set paths = top_session_paths(session);
    CLEANUP(report_free) struct report report = report_build(&paths, &plan);

    struct print_options options = settings->report.print;
    options.is_quiet = true;
    options.columns.is_colored = color_is_wanted(CHOICE_UNSET, out);
    struct winsize window = window_size();
    output_terminal_code(out, CLEAR_SCREEN);
    print_header(session, window.ws_col, out);
    vec_foreach (section, &report.sections) {
        size_t fitting = max_u64(((size_t)window.ws_row - ROWS_AROUND_ENTRIES) / report.sections.count, 1);
        print_first_entries(&report, *section, settings->entries ? settings->entries : fitting, &options, out);
    }
    return output_flush(out);
}

/* Standard input, with a terminal set to give each key at once. */
struct keyboard {
    int fd; /* -1 if no keys will come */
    bool is_terminal;
    struct termios earlier;
};

static struct keyboard keyboard_open(void)
{
    struct keyboard keyboard = {STDIN_FILENO};
    if (tcgetattr(STDIN_FILENO, &keyboard.earlier) != 0)
        return keyboard;
    /* In the background, touching the terminal would stop the process. */
    if (tcgetpgrp(STDIN_FILENO) != getpgrp())
        return (struct keyboard){-1};
    struct termios modes = keyboard.earlier;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    keyboard.is_terminal = tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0;
    return keyboard;
}

static void keyboard_close(const struct keyboard *keyboard)
{
    if (keyboard->is_terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &keyboard->earlier);
}

/* Waits for samples, an update, a key or a signal. Returns whether to go on. */
static bool wait_for_news(struct top_session *session, const struct signals *signals, struct keyboard *keyboard)
{
    struct pollfd watched[] = {{keyboard->fd, POLLIN}, {signals->fd, POLLIN}, {session->recorder.records, POLLIN}};
    poll(watched, ARRAY_SIZE(watched), top_session_patience_ms(session));
    char key = 0;
    if (watched[0].revents && read(keyboard->fd, &key, 1) != 1)
        keyboard->fd = -1;
    top_session_press(session, key);
    return key != 'q' && key != 'Q' && signals_take(signals, 0) == INTERRUPTION_NONE;
}

struct error *top_table_run(struct top_session *session)
{
    CLEANUP(signals_close) struct signals signals = {0};
    TRY(signals_open(&signals));
    CLEANUP(keyboard_close) struct keyboard keyboard = keyboard_open();
    CLEANUP(output_free) struct output out = console_output();
    uint64_t printed = 0;
    while (!session->has_ended && wait_for_news(session, &signals, &keyboard)) {
        TRY(top_session_tend(session));
        if (printed != session->updates)
            TRY(print_update(session, &out));
        printed = session->updates;
        top_recorder_relay_messages(&session->recorder);
    }
    return NULL;
}
