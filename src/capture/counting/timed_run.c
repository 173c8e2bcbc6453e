#include "capture/counting/timed_run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/clock.h"
#include "base/file.h"

enum {
    READ_SIZE = 64 << 10,
    KEPT_OUTPUT = 4 << 10
};

/* False once every writer has gone. */
static bool take_output(struct output *kept, int fd)
{
    ssize_t size = read(fd, output_reserve(kept, READ_SIZE), READ_SIZE);
    kept->size += size > 0 ? (size_t)size : 0;
    if (kept->size > KEPT_OUTPUT) {
        memmove(kept->data, kept->data + kept->size - KEPT_OUTPUT, KEPT_OUTPUT);
        kept->size = KEPT_OUTPUT;
    }
    return size != 0;
}

static enum interruption wait_for_end(struct timed_run *run, int output, const struct signals *signals)
{
    struct pollfd watched[] = {{signals->fd, POLLIN}, {output, POLLIN}};
    for (;;) {
        poll(watched, ARRAY_SIZE(watched), -1);
        if (watched[1].revents && !take_output(&run->output, output))
            watched[1].fd = -1;
        if (!watched[0].revents)
            continue;
        enum interruption interruption = signals_take(signals, 0);
        if (interruption || !workload_is_running(&run->workload))
            return interruption;
    }
}

static struct error *start(struct timed_run *run, const struct counting_options *counters)
{
    if (counters->events->events.count)
        TRY(counting_open(&run->counting, counters, run->workload.pid, true));
    run->wall_ns = monotonic_ns();
    return workload_release(&run->workload);
}

struct error *timed_run(struct timed_run *run, const char *command, const struct counting_options *counters,
                        const struct signals *signals)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int ends[2];
    if (nothing < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return error_system(errno, "cannot start a command");
    AUTO_CLOSE int output = ends[0];
    fcntl(output, F_SETFL, O_NONBLOCK);
    char *const words[] = {"/bin/sh", "-c", (char *)command, NULL};
    struct workload_options options = {words, .streams = (const int[]){nothing, ends[1], ends[1]}};
    struct error *error = workload_prepare(&run->workload, &options, signals);
    close(ends[1]);
    error = error ? error : start(run, counters);
    enum interruption interruption = error ? INTERRUPTION_NONE : wait_for_end(run, output, signals);
    run->wall_ns = monotonic_ns() - run->wall_ns;
    run->was_interrupted = interruption != INTERRUPTION_NONE;
    workload_end(&run->workload, signals, interruption);
    take_output(&run->output, output);
    return error || !run->counting.meters.count ? error : counting_read(&run->counting);
}

void timed_run_free(struct timed_run *run)
{
    counting_close(&run->counting);
    output_free(&run->output);
}
