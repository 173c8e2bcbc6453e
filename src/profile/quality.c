#include "profile/quality.h"

#include "base/text.h"
#include "perfdata/marks.h"
#include "unwind/unwind.h"

struct assessment {
    struct quality *quality;
    struct profile *profile;
    const struct table *table;
    uint64_t *uses;    /* by frame id */
    struct map places; /* in the findings, plus one, by interned path and flaw */
    bool has_gaps;     /* whether any frame is_gap */
};

static void note(struct assessment *assessment, enum flaw flaw, struct module *module, uint64_t count)
{
    struct quality *quality = assessment->quality;
    uint64_t key = (module ? (uintptr_t)module->path : 0) * FLAW_COUNT + flaw;
    uint64_t place = map_get(&assessment->places, key).number;
    if (!place) {
        vec_push(&quality->findings, (struct finding){flaw, module});
        place = quality->findings.count;
        map_set_number(&assessment->places, key, place);
    }
    quality->findings.items[place - 1].count += count;
}

static enum flaw flaw_of_stack(const struct row *row, const struct frame *mark, const struct module *last)
{
    if (last && last->kind == MODULE_ANONYMOUS && mark->offset == MARK_TRUNCATED + TRUNCATION_NO_RULES)
        return FLAW_JIT_WITHOUT_RULES;
    switch (mark->offset - MARK_TRUNCATED) {
    case TRUNCATION_STACK_COPY:
        return FLAW_STACK_COPY;
    case TRUNCATION_NO_BINARY:
        return last && last->kind == MODULE_FILE ? FLAW_UNWOUND_WITHOUT_FILE : FLAW_UNWOUND_WITHOUT_MAPPING;
    case TRUNCATION_NO_RULES:
        return FLAW_NO_RULES;
    case TRUNCATION_DEPTH:
        return FLAW_DEPTH;
    case TRUNCATION_UNSUPPORTED:
        return FLAW_ARCHITECTURE;
    case TRUNCATION_CHAIN:
        return FLAW_FRAME_POINTERS;
    default:
        return row->unwound_from == row->depth ? FLAW_FRAME_POINTERS : FLAW_BAD_FRAME;
    }
}

/* A mark that stands for frames, other than that of a truncation. */
static bool is_gap(const struct frame *frame)
{
    return frame->module && frame->module->kind == MODULE_MARK &&
           (is_python_gap(frame->offset) || text_equals(frame->module->name, MARK_STACK_UNKNOWN_NAME));
}

static const struct frame *find_gap(const struct assessment *assessment, const struct row *row)
{
    for (uint32_t i = 0; assessment->has_gaps && i < row->depth; i++)
        if (is_gap(assessment->table->frames.items[row->stack[i]]))
            return assessment->table->frames.items[row->stack[i]];
    return NULL;
}

static enum flaw flaw_of_gap(const struct frame *gap)
{
    if (!is_python_gap(gap->offset))
        return FLAW_WAIT_WITHOUT_STACK;
    return gap->offset == MARK_PYTHON_GAP + PYTHON_GAP_TORN ? FLAW_PYTHON_TORN : FLAW_PYTHON_UNFIT;
}

static void judge_row(struct assessment *assessment, const struct row *row)
{
    const struct quality_key *key = row->key;
    assessment->quality->samples += row->samples;
    if (key->leaf) {
        assessment->uses[key->leaf->id] += row->samples;
        if (key->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
            assessment->quality->stacks += row->samples;
        note(assessment, FLAW_NO_STACK, NULL, row->samples);
    }
    if (!row->depth)
        return;
    for (uint32_t i = 0; i < row->depth; i++)
        assessment->uses[row->stack[i]] += row->samples;
    assessment->quality->stacks += row->samples;
    const struct frame *const *frames = assessment->table->frames.items;
    /* Python frames may go on where the native ones end. */
    uint32_t depth = row->depth;
    while (depth > 1 && frame_is_python(frames[row->stack[depth - 1]]))
        depth--;
    const struct frame *root = frames[row->stack[depth - 1]];
    const struct frame *gap = find_gap(assessment, row);
    if (frame_is_truncation(root)) {
        struct module *last = depth > 1 ? frames[row->stack[depth - 2]]->module : NULL;
        note(assessment, flaw_of_stack(row, root, last), last, row->samples);
    } else if (gap) {
        note(assessment, flaw_of_gap(gap), NULL, row->samples);
    } else {
        assessment->quality->whole_stacks += row->samples;
    }
}

static enum flaw flaw_of_file(struct module *module)
{
    if (module_binary(module))
        return FLAW_STRIPPED;
    if (module->absence == ABSENCE_DIFFERENT_FILE)
        return FLAW_FILE_CHANGED;
    return module->absence == ABSENCE_NOT_ELF ? FLAW_NOT_ELF : FLAW_FILE_NOT_FOUND;
}

static enum flaw flaw_of_name(const struct profile *profile, const struct frame *frame)
{
    if (frame->cpumode == PERF_RECORD_MISC_KERNEL)
        return timeline_kernel(profile_timeline(profile))->reference_address ? FLAW_KERNEL_UNKNOWN : FLAW_KERNEL_HIDDEN;
    if (frame->module && frame->module->kind == MODULE_FILE)
        return flaw_of_file(frame->module);
    return frame->module && frame->module->pid ? FLAW_JIT_WITHOUT_MAP : FLAW_UNMAPPED;
}

static void judge_frame(struct assessment *assessment, const struct frame *frame)
{
    uint64_t uses = assessment->uses[frame->id];
    if (!uses || frame_is_truncation(frame))
        return;
    assessment->quality->frames += uses;
    if (frame_function(assessment->profile, frame))
        assessment->quality->named_frames += uses;
    else
        note(assessment, flaw_of_name(assessment->profile, frame), frame->module, uses);
}

/* Recorders tell of one loss twice: as it happens, and in each counter's total at the end. */
void quality_count_losses(struct quality *quality, const struct profile *profile)
{
    vec_foreach (event, &profile_recording(profile)->events) {
        struct event_totals totals = profile_event_totals(profile, *event);
        quality->kept_samples += totals.samples;
        quality->lost_samples += totals.lost_samples;
    }
    quality->lost_samples = max_u64(quality->lost_samples, profile_totals(profile)->lost_records);
    quality->throttlings = profile_totals(profile)->records[PERF_RECORD_THROTTLE];
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->count != b->count)
        return compare_u64(b->count, a->count);
    if (a->flaw != b->flaw)
        return compare_u64(a->flaw, b->flaw);
    return strcmp(a->module ? a->module->path : "", b->module ? b->module->path : "");
}

void quality_of_table(struct quality *quality, struct profile *profile, const struct table *table,
                      const struct event *event)
{
    AUTO_FREE uint64_t *uses = xcalloc(table->frames.count, sizeof *uses);
    struct assessment assessment = {quality, profile, table, uses};
    vec_foreach (frame, &table->frames)
        assessment.has_gaps |= is_gap(*frame);
    vec_foreach (row, &table->rows) {
        table_prefetch_ahead(table, row);
        if (!event || ((const struct quality_key *)row->key)->event == event)
            judge_row(&assessment, row);
    }
    vec_foreach (frame, &table->frames)
        judge_frame(&assessment, *frame);
    map_free(&assessment.places);
    quality_count_losses(quality, profile);
    vec_sort(&quality->findings, compare_findings);
}

static void classify(UNUSED void *context, UNUSED unsigned worker, const struct sample *sample, struct tally *tally)
{
    struct quality_key key = quality_key_of(sample);
    tally_add(tally, &key, sample->fields.period);
}

struct error *quality_of_profile(struct quality *quality, struct profile *profile)
{
    const struct aggregation aggregation = {
        {.with_stacks = true, .marks_every_stack = true}, sizeof(struct quality_key), classify, .is_by_code = true};
    CLEANUP(table_free) struct table table = {0};
    TRY(profile_aggregate(profile, &aggregation, &table));
    profile_name_frames(profile, false);
    quality_of_table(quality, profile, &table, NULL);
    return NULL;
}

void quality_free(struct quality *quality)
{
    vec_free(&quality->findings);
}
