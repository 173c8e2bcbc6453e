#include "view/stat/frame.h"

#include "base/disarmed.h"
#include "view/stat/place.h"

enum {
    SECONDS_WIDTH = 18,
    PERCENT_PER_MARK = 5
};

void stat_print_title(const struct stat_setup *setup, const struct run_times *times, struct output *out)
{
    static const char *const openings[] = {
        [STAT_OF_COMMAND] = "'",     [STAT_OF_PROCESSES] = "process id '",    [STAT_OF_THREADS] = "thread id '",
        [STAT_OF_CPUS] = "'CPU(s) ", [STAT_OF_WHOLE_SYSTEM] = "'system wide",
    };
    output_printf(out, "\n Performance counter stats for %s", openings[setup->subject]);
    if (setup->subject != STAT_OF_WHOLE_SYSTEM)
        output_disarmed(out, setup->subject_text);
    output_char(out, '\'');
    if (times->elapsed_ns.count > 1)
        output_printf(out, " (%lu runs)", times->elapsed_ns.count);
    output_text(out, ":\n\n");
}

void stat_print_heading(const struct stat_style *style, struct output *out)
{
    output_printf(out, "#           time %s%18s unit events\n", stat_place_layout(style->grouping)->heading, "counts");
}

static void print_one_run(const struct run_times *times, struct output *out)
{
    output_printf(out, "%*.9f seconds time elapsed\n", SECONDS_WIDTH, times->elapsed_ns.mean / 1e9);
    if (!times->has_usage)
        return;
    output_printf(out, "\n%*.9f seconds user\n", SECONDS_WIDTH, (double)times->user_ns / 1e9);
    output_printf(out, "%*.9f seconds sys\n\n", SECONDS_WIDTH, (double)times->system_ns / 1e9);
}

/* Each run has a mark, and one more for every few percent that it lies from the mean. */
static void print_each_run(const struct run_times *times, int decimals, struct output *out)
{
    int indent = SECONDS_WIDTH - decimals - 2;
    output_printf(out, "%*s# Table of individual measurements:\n", indent, "");
    vec_foreach (ns, &times->each_ns) {
        double seconds = (double)*ns / 1e9;
        double distance = seconds - times->elapsed_ns.mean / 1e9;
        output_printf(out, "%*.*f (%+.*f) ", SECONDS_WIDTH, decimals, seconds, decimals, distance);
        output_repeat(out, '#', 1 + (seconds ? (long)fabs(100 * distance / seconds / PERCENT_PER_MARK) : 0));
        output_char(out, '\n');
    }
    output_printf(out, "\n%*s# Final result:\n", indent, "");
}

/* Enough to show three digits of the error, but no less than hundredths and no more than nanoseconds. */
static int decimals_for(double error)
{
    return error ? (int)fmin(fmax(ceil(-log10(error)), 0) + 2, 9) : 9;
}

static void print_several_runs(const struct run_times *times, struct output *out)
{
    double error = spread_error(&times->elapsed_ns) / 1e9;
    int decimals = decimals_for(error);
    if (times->each_ns.count)
        print_each_run(times, decimals, out);
    output_printf(out, "%*.*f +- %.*f seconds time elapsed", SECONDS_WIDTH, decimals, times->elapsed_ns.mean / 1e9,
                  decimals, error);
    if (error)
        output_printf(out, "  ( +-%6.2f%% )", spread_percent(&times->elapsed_ns));
    output_char(out, '\n');
}

void stat_print_times(const struct run_times *times, struct output *out)
{
    if (times->elapsed_ns.count > 1)
        print_several_runs(times, out);
    else
        print_one_run(times, out);
    output_char(out, '\n');
}
