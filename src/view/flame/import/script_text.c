#include "view/flame/import/script_text.h"

#include "view/flame/import/line_blocks.h"
#include "view/flame/import/script_scan.h"
#include "view/flame/import/script_sums.h"

#define EVENT_COMMENT "# event : name = "
#define NO_SAMPLE "the frames that begin there belong to no sample"
#define NOT_SCRIPT "it is neither a sample nor a frame"

enum {
    SECOND = 1000 * 1000 * 1000
};

/* The sample whose lines are being read. Its frames are in the key of the sums. */
struct open_sample {
    uint64_t line_number;                             /* 0 if there is none */
    bool has_head, is_certain, has_period, has_place; /* as its first line says */
    uint64_t weight;
    uint32_t event, comm;
    bool is_accepted;
    bool has_chain;
    bool is_leaf_accepted;
    size_t inlined_at_leaf; /* a filter asks about the function that these frames lie in */
};

struct importer {
    struct lines *lines;
    const struct text_source *source;
    bool has_filter;
    struct script_places places;
    struct script_sums sums;
    struct open_sample sample;
    bool has_heads, has_certain_heads, is_in_sideband;
    uint64_t samples, accepted;
    uint64_t last_sample_line;
    unsigned facts;

    struct script_scanner scanners[MOST_TEXT_WORKERS + 1];
    struct script_scanner *scanner; /* whose lines are being read */
};

/* UINT64_MAX for what is negative or too large. */
static uint64_t number_of(struct piece digits)
{
    uint64_t value = 0;
    for (const char *at = digits.start; at < digits.end; at++) {
        uint64_t digit = (uint64_t)(*at - '0');
        if (!is_digit(*at) || (UNLIKELY(value >= UINT64_MAX / 10) && value > (UINT64_MAX - digit) / 10))
            return UINT64_MAX;
        value = value * 10 + digit;
    }
    return value;
}

static uint64_t nanoseconds_of(struct piece time)
{
    const char *point = piece_find(time, ".");
    if (!point)
        return 0;
    uint64_t value = number_of((struct piece){time.start, point}) * SECOND;
    for (uint64_t unit = SECOND / 10; unit && ++point < time.end; unit /= 10)
        value += unit * (uint64_t)(*point - '0');
    return value;
}

static bool accepts(struct importer *importer, struct piece text, const struct script_line *line)
{
    importer->facts |= (line->event.size ? FACT_EVENT : 0) | (line->comm.size ? FACT_COMM : 0) |
                       (line->pid.size ? FACT_PID : 0) | (line->tid.size ? FACT_TID : 0) |
                       (line->cpu.size ? FACT_CPU : 0) | (line->time.size ? FACT_TIME : 0);
    if (!importer->has_filter)
        return true;
    struct sample sample = {
        .thread.comm = importer->places.tree->names.values.items[importer->sample.comm].bytes,
        .fields = {.pid = (int32_t)number_of(extent_in(text, line->pid)),
                   .tid = (int32_t)number_of(extent_in(text, line->tid)),
                   .cpu = (int32_t)number_of(extent_in(text, line->cpu)),
                   .time = nanoseconds_of(extent_in(text, line->time))},
    };
    const struct filter *filter = importer->source->choice.filter;
    return filter_accepts_moment(filter, NULL, &sample) && filter_accepts_thread(filter, &sample);
}

/* NULL, or why the sample cannot be used. */
static const char *fault_of(struct importer *importer, const struct open_sample *sample)
{
    if (!sample->has_head && importer->has_heads)
        return NO_SAMPLE;
    if (!sample->is_certain && !importer->sums.key.count)
        return NOT_SCRIPT;
    if (importer->sums.key.count > DEEPEST_TEXT_STACK)
        return STACK_TOO_DEEP;
    if (sample->weight == UINT64_MAX)
        return "its period is too large";
    struct script_event *event = &importer->sums.events.items[sample->event];
    if (!event->samples)
        event->has_periods = sample->has_period;
    if (event->has_periods != sample->has_period)
        return "of the samples of its event, some have a period and some have none";
    return NULL;
}

static void count_sample(struct importer *importer, const struct open_sample *sample)
{
    const struct filter *filter = importer->source->choice.filter;
    struct script_sums *sums = &importer->sums;
    importer->samples++;
    importer->last_sample_line = sample->line_number;
    importer->has_heads |= sample->has_head;
    if (!sample->is_accepted ||
        !(sums->key.count ? sample->is_leaf_accepted : filter_accepts_place(filter, NULL, NULL)))
        return;
    if (importer->facts & FACT_COMM || !sums->key.count)
        script_sums_push(sums, (struct script_label){sample->comm, FLAME_THREAD});
    script_sums_add(sums, sample->event, sample->weight);
    importer->lines->kept_frames = sums->labels.count + sums->stacks.count;
    importer->accepted++;
}

static void close_sample(struct importer *importer)
{
    struct open_sample *sample = &importer->sample;
    if (!sample->line_number)
        return;
    const char *fault = fault_of(importer, sample);
    if (fault)
        lines_skip(importer->lines, sample->line_number, fault);
    else
        count_sample(importer, sample);
    sample->line_number = 0;
    importer->sums.key.count = 0;
}

static inline void add_place(struct importer *importer, const struct scanned_line *line)
{
    struct open_sample *sample = &importer->sample;
    if (UNLIKELY(importer->sums.key.count > DEEPEST_TEXT_STACK))
        return;
    struct script_place *known = &importer->scanner->places.items[line->place_number];
    if (UNLIKELY(!known->is_described))
        *known = script_places_describe(&importer->places, extent_in(line->text, line->place));
    const struct script_place place = *known;
    importer->facts |= place.facts;
    if (!importer->sums.key.count || importer->sums.key.count == sample->inlined_at_leaf) {
        sample->is_leaf_accepted = place.is_accepted;
        sample->inlined_at_leaf += place.is_inlined;
    }
    script_sums_push(&importer->sums,
                     (struct script_label){place.name, script_place_kind(place, line->is_kernel_address)});
}

static void open_sample(struct importer *importer, const struct scanned_line *scanned, const struct script_line *line)
{
    struct piece text = scanned->text;
    struct piece comm = line->comm.size ? extent_in(text, line->comm) : piece_of_text("[unknown]");
    uint64_t weight = line->period.size ? number_of(extent_in(text, line->period)) : 1;
    uint32_t event = script_sums_event(&importer->sums, extent_in(text, line->event), importer->sample.event);
    uint32_t name = intern_likely(&importer->places.tree->names, comm, importer->sample.comm);
    struct open_sample *sample = &importer->sample;
    *sample =
        (struct open_sample){.line_number = importer->lines->number, .weight = weight, .event = event, .comm = name};
    sample->has_head = line->kind == LINE_SAMPLE;
    sample->is_certain = line->is_certain;
    sample->has_period = line->period.size;
    sample->has_place = line->place.size;
    sample->is_accepted = accepts(importer, text, line);
    if (line->has_address)
        add_place(importer, scanned);
}

static inline void read_frame(struct importer *importer, const struct scanned_line *line)
{
    struct open_sample *sample = &importer->sample;
    if (UNLIKELY(!sample->line_number))
        open_sample(importer, line, &(struct script_line){LINE_FRAME});
    if (!sample->has_chain) {
        /* With a call chain, an address on the sample's own line is that of its data. */
        importer->sums.key.count = 0;
        sample->has_chain = true;
    }
    add_place(importer, line);
}

/* A text that was cut at its start has frames before its first sample. */
static void drop_headless_start(struct importer *importer)
{
    if (importer->samples != 1 || importer->has_heads)
        return;
    lines_skip(importer->lines, importer->last_sample_line, NO_SAMPLE);
    script_sums_clear(&importer->sums);
    importer->samples = importer->accepted = 0;
}

/* A message from the standard error of perf may land anywhere, even inside a call chain, which then goes on. */
static void read_stray(struct importer *importer)
{
    lines_skip(importer->lines, importer->lines->number, NOT_SCRIPT);
}

static void read_head(struct importer *importer, const struct scanned_line *scanned, const struct script_line *line)
{
    if (!line->is_certain && !line->has_address && importer->has_certain_heads) {
        read_stray(importer);
        return;
    }
    close_sample(importer);
    if (line->is_certain)
        drop_headless_start(importer);
    importer->has_certain_heads |= line->is_certain;
    open_sample(importer, scanned, line);
}

/* With source lines, the mark of an inlined function comes after them. */
static void read_source(struct importer *importer, struct piece text)
{
    struct script_sums *sums = &importer->sums;
    if (!sums->key.count) {
        read_stray(importer);
    } else if (importer->sample.has_chain && piece_ends_with(text, " (inlined)")) {
        if (vec_last(&sums->key)->kind == FLAME_NATIVE)
            vec_last(&sums->key)->kind = FLAME_INLINED;
        importer->sample.inlined_at_leaf += importer->sample.inlined_at_leaf + 1 == sums->key.count;
    }
}

/* The header lists the events in the recording's order, by which the first is chosen. */
static void read_comment(struct importer *importer, struct piece text)
{
    if (!piece_starts_with(text, EVENT_COMMENT))
        return;
    text.start += strlen(EVENT_COMMENT);
    const char *end = piece_find(text, ", ");
    uint32_t event = script_sums_event(&importer->sums, (struct piece){text.start, end ? end : text.end}, 0);
    importer->sums.events.items[event].is_declared = !piece_starts_with(text, "dummy");
}

/* A frame whose tab has become one blank looks like a sample that has only an address. */
static bool is_frame(const struct importer *importer, const struct script_line *line)
{
    if (line->kind != LINE_SAMPLE)
        return line->kind == LINE_FRAME;
    return importer->has_certain_heads && !line->is_certain && !line->comm.size && line->has_address;
}

static void read_other(struct importer *importer, struct scanned_line *scanned)
{
    struct piece text = scanned->text;
    const struct script_line *line = &importer->scanner->by_shape.items[scanned->shape];
    if (importer->is_in_sideband && is_blank(*text.start) && !line->is_certain && !line->has_address &&
        !line->is_aligned && !line->tid.size && !line->period.size)
        return;
    importer->is_in_sideband = line->kind == LINE_SIDEBAND;
    if (is_frame(importer, line) && script_scan_as_frame(importer->scanner, scanned))
        read_frame(importer, scanned);
    else if (line->kind == LINE_SAMPLE)
        read_head(importer, scanned, line);
    else if (line->kind == LINE_SOURCE)
        read_source(importer, text);
    else if (line->kind == LINE_COMMENT)
        read_comment(importer, text);
    else if (line->kind == LINE_SIDEBAND)
        close_sample(importer);
    else if (line->kind != LINE_DETAIL)
        read_stray(importer);
}

static void read_blank(struct importer *importer)
{
    const struct open_sample *sample = &importer->sample;
    /* This ends an empty call chain, so a bare address on the sample's line was that of its data. */
    if (!sample->has_chain && sample->is_certain && !sample->has_place)
        importer->sums.key.count = 0;
    if (sample->has_chain || !sample->is_certain)
        close_sample(importer);
}

static void scan_block(void *context, unsigned desk, struct piece block)
{
    struct importer *importer = context;
    script_scan(&importer->scanners[desk], block, importer->lines->separator);
}

static void read_block(void *context, unsigned desk)
{
    struct importer *importer = context;
    importer->scanner = &importer->scanners[desk];
    vec_foreach (line, &importer->scanner->lines) {
        importer->lines->number++;
        if (!piece_size(line->text))
            read_blank(importer);
        else if (line->shape == FRAME_SHAPE)
            read_frame(importer, line);
        else
            read_other(importer, line);
    }
}

static void importer_free(struct importer *importer)
{
    script_places_free(&importer->places);
    script_sums_free(&importer->sums);
    for (size_t i = 0; i < ARRAY_SIZE(importer->scanners); i++)
        script_scanner_free(&importer->scanners[i]);
}

struct error *script_text_read(struct flame_tree *tree, struct lines *lines, const struct text_source *source)
{
    if (source->choice.filter->times.is_relative)
        return error_hint(error_new("cannot apply --time with percentages to text, whose length is not known ahead"),
                          "Give --time in seconds.");
    CLEANUP(importer_free)
    struct importer importer = {lines, source, !filter_is_empty(source->choice.filter), .places = {tree, source}};
    line_blocks_read(lines, &(struct block_handler){scan_block, read_block, &importer});
    close_sample(&importer);
    /* Time stamps do not come about by chance, whatever else was printed between the samples. */
    if (!(importer.facts & FACT_TIME))
        TRY(lines_check_plausible(lines, source->name, importer.samples));
    TRY(lines_conclude(lines, source->name, importer.samples, source->choice.notifier));
    if (!importer.samples)
        return NULL;
    const char *option = text_source_unmet_option(source, importer.facts);
    if (option)
        return error_hint(error_new("cannot apply %s: the samples in %s lack that field", option, source->name),
                          "Draw from the recording, or print it again with more fields, as in 'script -F +pid'.");
    if (!importer.accepted)
        return filter_explain_no_match(source->choice.filter);
    return script_sums_draw(&importer.sums, tree, source);
}
