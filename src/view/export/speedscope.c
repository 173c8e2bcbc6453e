#include "view/export/speedscope.h"

#include "base/json_text.h"
#include "base/text.h"
#include "view/export/threads.h"

static void write_frame(const struct stack_frame *frame, struct output *out)
{
    output_text(out, "{\"name\":");
    output_json_string(out, frame->name);
    if (frame->file || frame->module) {
        output_text(out, ",\"file\":");
        output_json_string(out, frame->file ? frame->file : frame->module);
    }
    if (frame->line)
        output_printf(out, ",\"line\":%u", frame->line);
    output_char(out, '}');
}

/* speedscope tells functions apart by their index, so one that is also inlined must have a single index.
 * Gives that of each frame, for the caller to free. */
static uint32_t *write_frames(const struct stack_set *set, struct output *out)
{
    uint32_t *indexes = xcalloc(set->frames.values.count + 1, sizeof *indexes);
    CLEANUP(intern_free) struct intern_table written = {0};
    for (uint32_t i = 0; i < set->frames.values.count; i++) {
        const struct stack_frame *frame = stack_set_frame(set, i);
        const char *identity[] = {frame->name, frame->file, frame->module};
        size_t count = written.values.count;
        indexes[i] = intern(&written, (const void *)identity, sizeof identity);
        if (indexes[i] < count)
            continue;
        output_text(out, count ? ",\n" : "\n");
        write_frame(frame, out);
    }
    return indexes;
}

/* Joins neighbouring samples of one stack, which speedscope would draw as one anyway. */
static void join_repeats(struct thread_run *run)
{
    struct stack_moment *last = run->moments.items;
    for (size_t i = 1; i < run->moments.count; i++)
        if (run->moments.items[i].stack == last->stack)
            last->weight += run->moments.items[i].weight;
        else
            *++last = run->moments.items[i];
    run->moments.count = (size_t)(last - run->moments.items) + 1;
}

static void write_stack(const struct summed_stack *stack, const uint32_t *indexes, struct output *out)
{
    output_char(out, '[');
    for (uint32_t i = stack->depth; i-- > 0;) {
        output_unsigned(out, indexes[stack->frames[i]], 0);
        if (i)
            output_char(out, ',');
    }
    output_char(out, ']');
}

static void write_profile(const struct stack_set *set, const struct thread_run *run, const uint32_t *indexes,
                          struct output *out)
{
    const struct stack_measure *measure = set->measures.items;
    const char *name = stack_thread_title(run->thread);
    AUTO_FREE char *with_id = run->thread->tid ? xasprintf("%s (%d)", name, run->thread->tid) : xstrdup(name);
    output_text(out, "{\"type\":\"sampled\",\"name\":");
    output_json_string(out, with_id);
    bool is_known_unit = stack_measure_is_time(measure) || text_equals(measure->unit, "bytes");
    output_printf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":", is_known_unit ? measure->unit : "none");
    stack_write_weight(measure, run->weight, out);
    output_text(out, ",\n\"samples\":[");
    vec_foreach (moment, &run->moments) {
        output_text(out, moment == run->moments.items ? "" : ",");
        write_stack(&set->stacks.items[moment->stack], indexes, out);
    }
    output_text(out, "],\n\"weights\":[");
    vec_foreach (moment, &run->moments) {
        output_text(out, moment == run->moments.items ? "" : ",");
        stack_write_weight(measure, moment->weight, out);
    }
    output_text(out, "]}");
}

void speedscope_write(const struct stack_set *set, const char *title, struct output *out)
{
    output_text(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\"exporter\":\"sear\","
                     "\"activeProfileIndex\":0,\"name\":");
    output_json_string(out, title);
    output_text(out, ",\n\"shared\":{\"frames\":[");
    AUTO_FREE uint32_t *indexes = write_frames(set, out);
    output_text(out, "]},\n\"profiles\":[");
    CLEANUP(thread_runs_free) struct thread_runs threads = thread_runs_of(set);
    vec_foreach (run, &threads.runs) {
        output_text(out, run == threads.runs.items ? "\n" : ",\n");
        join_repeats(run);
        write_profile(set, run, indexes, out);
    }
    output_text(out, "]}\n");
}
