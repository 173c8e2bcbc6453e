/* Prints each sample of a recording with its stack. */
#include <inttypes.h>
#include <stdio.h>

#include <sear/sear.h>

static bool print_sample(const struct sear_sample *sample, void *context)
{
    FILE *out = context;
    fprintf(out, "%" PRIu64 " ns: %s, %" PRIu64 " %s\n", sample->time_ns, sample->thread, sample->weight,
            sample->event);
    for (size_t i = 0; i < sample->depth; i++) {
        const struct sear_frame *frame = sample->frames[i];
        fprintf(out, "    %s%s", frame->function ? frame->function : "?", frame->is_inlined ? " (inlined)" : "");
        if (frame->file)
            fprintf(out, " at %s:%" PRIu32, frame->file, frame->line);
        fputc('\n', out);
    }
    return !ferror(out);
}

int main(int argc, char **argv)
{
    struct sear_recording *recording;
    const struct sear_error *error = sear_recording_open(argc > 1 ? argv[1] : "perf.data", 0, &recording);
    if (!error) {
        error = sear_recording_walk(recording, print_sample, stdout);
        for (size_t i = 0; sear_recording_warning(recording, i); i++)
            fprintf(stderr, "warning: %s\n", sear_recording_warning(recording, i));
        printf("%" PRIu64 " samples lost\n", sear_recording_lost_samples(recording));
        sear_recording_close(recording);
    }
    if (!error)
        return 0;
    fprintf(stderr, "%s\n", error->message);
    sear_error_free(error);
    return 1;
}
