#include "view/doctor/figures.h"

#include <inttypes.h>
#include <stdio.h>

/* Most kernels tell user time from their own only at each tick, and a share of fewer ticks would be noise. */
#define SHORTEST_TIME_TO_SHARE_US 50000

struct share share_of(double part, double whole)
{
    if (part <= 0)
        return (struct share){"0.0%"};
    if (part >= whole)
        return (struct share){"100.0%"};
    unsigned thousandths = (unsigned)min_u64((uint64_t)(1000 * part / whole), 999);
    struct share share = {"<0.1%"};
    if (thousandths)
        snprintf(share.text, sizeof share.text, "%u.%u%%", thousandths / 10, thousandths % 10);
    return share;
}

struct share share_lost(const struct quality *quality)
{
    return share_of((double)quality->lost_samples, (double)quality->lost_samples + (double)quality->kept_samples);
}

void figures_write_samples(uint64_t samples, struct output *out)
{
    output_printf(out, "%" PRIu64 " sample%s", samples, samples == 1 ? "" : "s");
}

void figures_write(const struct quality *quality, struct output *out)
{
    if (quality->stacks)
        output_printf(out, ", %s of stacks whole", share_of_count(quality->whole_stacks, quality->stacks).text);
    if (quality->frames)
        output_printf(out, ", %s of frames named", share_of_count(quality->named_frames, quality->frames).text);
    if (quality->lost_samples)
        output_printf(out, ", %" PRIu64 " lost (%s)", quality->lost_samples, share_lost(quality).text);
    else
        output_text(out, ", none lost");
    if (quality->throttlings)
        output_text(out, ", throttled by the kernel");
}

void figures_write_unseen(struct cpu_time time, struct output *out)
{
    uint64_t total = time.user_us + time.kernel_us;
    if (total >= SHORTEST_TIME_TO_SHARE_US)
        output_printf(out, ", %s of CPU time unseen in the kernel", share_of_count(time.kernel_us, total).text);
    else
        output_text(out, ", kernel unseen");
}
