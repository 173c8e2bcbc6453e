#include "cli/closing_line.h"

#include <inttypes.h>

#include "base/shell.h"
#include "cli/console.h"
#include "view/doctor/figures.h"

/* Nearly every profile has a few gaps, so only more than one part in this many is worth a pointer. */
#define TOLERATED_PART 100

static bool has_notable_gaps(const struct quality *quality)
{
    return quality->stacks - quality->whole_stacks > quality->stacks / TOLERATED_PART + 1 ||
           quality->frames - quality->named_frames > quality->frames / TOLERATED_PART + 1 || quality->throttlings;
}

static void write_python_gaps(const struct python_tally *python, struct output *line)
{
    if (python->torn || python->unfit)
        output_printf(line, "; of %" PRIu64 " Python stacks, %" PRIu64 " torn and %" PRIu64 " unfit", python->stacks,
                      python->torn, python->unfit);
}

static void write_waiting(const char *state, uint64_t all, uint64_t without_stack, struct output *line)
{
    if (all)
        output_printf(line, "; %.3f s %s (%.1f%% without a stack)", (double)all / 1e9, state,
                      100.0 * (double)without_stack / (double)all);
}

void say_closing_line(const char *opening, const struct quality *quality, const struct recorder_summary *capture,
                      const char *kept_path)
{
    CLEANUP(output_free) struct output line = {0};
    output_text(&line, opening);
    figures_write(quality, &line);
    if (capture)
        write_python_gaps(&capture->python, &line);
    if (capture && capture->misses_kernel)
        figures_write_unseen(capture->cpu_time, &line);
    if (capture) {
        write_waiting("blocked", capture->waiting.blocked, capture->waiting.blocked_without_stack, &line);
        write_waiting("runnable", capture->waiting.runnable, capture->waiting.runnable_without_stack, &line);
    }
    if (capture && quality->lost_samples) {
        output_text(&line, capture->always_had_room ? "; the kernel could not keep up, so sample less often (-F, -c)"
                                                    : "; sample less often (-F, -c) or raise -m");
    } else if (kept_path && (quality->lost_samples || has_notable_gaps(quality))) {
        output_text(&line, "; see sear doctor -i ");
        output_shell_word(&line, kept_path);
    }
    console_say("%s", output_string(&line));
}
