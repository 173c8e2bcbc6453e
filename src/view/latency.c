#include "view/latency.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/disarmed.h"

enum {
    BAR_WIDTH = 40
};

struct duration_text {
    char text[32];
};

static struct duration_text in_best_unit(uint64_t ns, bool is_round)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)ns;
    size_t unit = 0;
    for (; value >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
        value /= 1000;
    int decimals = is_round || !unit || value >= 100 ? 0 : value >= 10 ? 1 : 2;
    struct duration_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}

#define MEASURED(ns) (in_best_unit(ns, false).text)
#define BAND_START(band) (in_best_unit(duration_band_start(band), true).text)

static void write_figures(const struct durations *durations, struct output *out)
{
    const struct {
        const char *name;
        uint64_t ns;
    } figures[] = {{"min", durations->least_ns},
                   {"mean", durations->total_ns / durations->count},
                   {"p50", durations_quantile(durations, 0.5)},
                   {"p90", durations_quantile(durations, 0.9)},
                   {"p95", durations_quantile(durations, 0.95)},
                   {"p99", durations_quantile(durations, 0.99)},
                   {"p99.9", durations_quantile(durations, 0.999)},
                   {"max", durations->most_ns}};
    output_char(out, '\n');
    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        output_printf(out, "  %-6s %9s\n", figures[i].name, MEASURED(figures[i].ns));
}

static void write_histogram(const struct durations *durations, struct output *out)
{
    unsigned first = DURATION_BANDS, last = 0;
    uint64_t highest = 1;
    for (unsigned band = 0; band < DURATION_BANDS; band++) {
        if (!durations->bands[band])
            continue;
        first = (unsigned)min_u64(first, band);
        last = band;
        highest = max_u64(highest, durations->bands[band]);
    }
    output_printf(out, "\n  %-16s %10s %7s\n", "duration", "calls", "share");
    for (unsigned band = first; band <= last; band++) {
        uint64_t count = durations->bands[band];
        output_printf(out, "  %6s .. %6s %10" PRIu64 " %6.1f%%%s", BAND_START(band),
                      band + 1 < DURATION_BANDS ? BAND_START(band + 1) : "", count,
                      100.0 * (double)count / (double)durations->count, count ? "  " : "");
        output_repeat(out, '#', (long)((count * BAR_WIDTH + highest - 1) / highest));
        output_char(out, '\n');
    }
}

static void write_omissions(bool is_kernel, const struct latency_result *result, struct output *out)
{
    const struct call_times *times = &result->times;
    const struct {
        uint64_t count;
        const char *words;
    } omissions[] = {
        {times->too_deep, "not timed: nested more than 64 deep, where the kernel watches no return"},
        {times->unreturned, is_kernel ? "not timed: the kretprobe missed their return, with too many calls under way"
                                      : "not timed: left without returning, as by longjmp"},
        {times->in_flight, is_kernel ? "not timed: still running at the end, or missed by the kretprobe"
                                     : "not timed: had not returned when their thread or the measurement ended"},
        {times->near_loss, "not timed: under way when records were lost"},
        {times->stray_returns, "returns without an entry, as after attaching, a fork or a loss"},
        {result->lost_records, "records were lost, so there may have been more calls"},
    };
    const char *gap = "\n";
    for (size_t i = 0; i < ARRAY_SIZE(omissions); i++) {
        if (!omissions[i].count)
            continue;
        output_printf(out, "%s  %" PRIu64 " %s\n", gap, omissions[i].count, omissions[i].words);
        gap = "";
    }
}

void latency_write(const struct latency_options *options, const struct latency_result *result, struct output *out)
{
    const struct call_times *times = &result->times;
    output_printf_disarmed(out, "%s in %s", options->function, options->file ? options->file : "the kernel");
    if (result->function_count > 1)
        output_printf(out, " (%zu functions)", result->function_count);
    output_printf(out, ": %" PRIu64 " call%s, %" PRIu64 " timed\n", times->calls, times->calls == 1 ? "" : "s",
                  times->durations.count);
    if (times->durations.count) {
        write_figures(&times->durations, out);
        write_histogram(&times->durations, out);
    }
    write_omissions(!options->file, result, out);
    if (!times->calls)
        output_text(out, "\nCopies that the compiler inlined are not seen.\n");
    if (result->cost.inside_ns)
        output_printf(out, "\nThe probes add about %s to each duration, and delay the caller by %s a call.\n",
                      MEASURED(result->cost.inside_ns), MEASURED(result->cost.per_call_ns));
}
