#include <inttypes.h>

#include "base/json_text.h"
#include "base/parallel.h"
#include "view/page/model.h"

/* These bound both the page and the time that objdump takes. */
enum {
    MAX_LISTINGS = 32,
    MAX_FUNCTION_BYTES = 48 << 10,
    MAX_CODE_BYTES = 192 << 10,
    MAX_TEXT_BYTES = 4 << 20,
    LEAST_PART = 1000 /* a function needs one in this many samples */
};

struct candidate {
    const struct function *function;
    uint32_t symbol;
    uint64_t samples;
    VEC(struct frame_hits) frames;
    bool is_too_large;
    struct output json;
};

struct lister {
    struct page *page;
    struct profile *profile;
    const struct annotation_options *options;
    VEC(struct annotation_column) columns; /* by event */
    VEC(struct candidate) candidates;
    struct map candidate_by_function; /* plus one */
    uint64_t samples;
};

static void lister_free(struct lister *lister)
{
    vec_foreach (candidate, &lister->candidates) {
        vec_free(&candidate->frames);
        output_free(&candidate->json);
    }
    vec_free(&lister->candidates);
    vec_free(&lister->columns);
    map_free(&lister->candidate_by_function);
}

static void add_hits(struct lister *lister, struct frame_hits hits)
{
    const struct frame *frame = hits.frame;
    const struct function *function = frame_function(lister->profile, frame);
    if (!function || !frame->module || frame->module->kind == MODULE_MARK)
        return;
    uint64_t known = map_get(&lister->candidate_by_function, function->id).number;
    if (!known) {
        uint32_t symbol = page_symbol_of_code(lister->page, frame->module, function, frame->cpumode);
        vec_push(&lister->candidates, (struct candidate){function, symbol});
        map_set_number(&lister->candidate_by_function, function->id, known = lister->candidates.count);
    }
    struct candidate *candidate = &lister->candidates.items[known - 1];
    candidate->samples += hits.hits.samples;
    vec_push(&candidate->frames, hits);
}

static void gather(struct lister *lister, const struct table *table)
{
    vec_foreach (event, &profile_recording(lister->profile)->events)
        vec_push(&lister->columns, (struct annotation_column){(*event)->name});
    vec_reserve(&lister->candidates, 1);
    AUTO_VEC python_caller_list callers = {0};
    vec_foreach (row, &table->rows) {
        const struct page_row_key *key = row->key;
        struct frame_hits hits = {key->leaf, (uint32_t)key->sampled.event->index, {row->samples, row->weight}};
        lister->samples += row->samples;
        add_hits(lister, hits);
        python_callers_of_row(lister->profile, table, row, &callers);
        vec_foreach (caller, &callers)
            add_hits(lister, (struct frame_hits){caller->frame, hits.column, hits.hits, caller->role});
    }
}

static int hottest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->samples != b->samples ? compare_u64(b->samples, a->samples) : compare_u64(a->symbol, b->symbol);
}

/* How many of the candidates, once sorted, get a listing or a reason for having none. */
static size_t choose(struct lister *lister)
{
    vec_sort(&lister->candidates, hottest_first);
    size_t count = 0, code_bytes = 0;
    vec_foreach (candidate, &lister->candidates) {
        if (count == MAX_LISTINGS || candidate->samples < lister->samples / LEAST_PART)
            break;
        uint64_t size = candidate->function->module->kind == MODULE_PYTHON ? 0 : candidate->function->size;
        candidate->is_too_large = size > MAX_FUNCTION_BYTES || code_bytes + size > MAX_CODE_BYTES;
        code_bytes += candidate->is_too_large ? 0 : size;
        count++;
    }
    return count;
}

/* [kind, text, file, line number, offset, the line that it jumps to, [weight, ...]] */
static void write_line(const struct annotation *annotation, const struct annotation_line *line, struct output *out)
{
    static const char *const kinds[] = {
        [LINE_INSTRUCTION] = "code", [LINE_SOURCE] = "source", [LINE_PYTHON] = "source", [LINE_PLACE] = "place"};
    output_printf(out, "[\"%s\",", kinds[line->kind]);
    output_json_string(out, line->text ? line->text : "");
    output_char(out, ',');
    output_json_string(out, line->file ? line->file : "");
    bool jumps = line->kind == LINE_INSTRUCTION && line->jump_line != NO_LINE;
    output_printf(out, ",%" PRIu32 ",%" PRIu64 ",%ld,[", line->line_number, line->offset,
                  jumps ? (long)line->jump_line : -1);
    for (size_t i = 0; line->hits && i < annotation->columns.count; i++)
        output_printf(out, "%s%" PRIu64, i ? "," : "", line->hits[i].period);
    output_text(out, "]]");
}

static void write_listing(const struct annotation *annotation, struct output *out)
{
    output_printf(out, "\"isPython\":%s,\"notes\":[", annotation->is_python ? "true" : "false");
    vec_foreach (note, &annotation->notes) {
        output_text(out, note == annotation->notes.items ? "" : ",");
        output_json_string(out, *note);
    }
    output_text(out, "],\"lines\":[");
    vec_foreach (line, &annotation->lines) {
        output_text(out, line == annotation->lines.items ? "" : ",");
        write_line(annotation, line, out);
    }
    output_char(out, ']');
}

static void write_absence(const char *reason, struct output *out)
{
    output_text(out, "\"isPython\":false,\"lines\":[],\"notes\":[");
    output_json_string(out, reason);
    output_char(out, ']');
}

static void list_one(void *context, UNUSED unsigned worker, size_t index)
{
    const struct lister *lister = context;
    struct candidate *candidate = &lister->candidates.items[index];
    if (candidate->is_too_large)
        return;
    struct annotation_weights weights = {lister->columns.items, lister->columns.count, candidate->frames.items,
                                         candidate->frames.count};
    CLEANUP(annotation_closep) struct annotation *annotation = NULL;
    struct error *error = annotation_open(lister->profile, candidate->function, lister->options, &weights, &annotation);
    if (error)
        write_absence(error->message, &candidate->json);
    else
        write_listing(annotation, &candidate->json);
    error_free(error);
}

void page_add_listings(struct page *page, struct profile *profile, const struct table *table,
                       const struct annotation_options *options)
{
    CLEANUP(lister_free) struct lister lister = {page, profile, options};
    gather(&lister, table);
    size_t count = choose(&lister);
    parallel_for(profile_workers(profile), count, list_one, &lister);
    struct output *out = &page->listings;
    for (size_t i = 0; i < count; i++) {
        const struct candidate *candidate = &lister.candidates.items[i];
        output_printf(out, "%s{\"symbol\":%" PRIu32 ",", i ? "," : "", candidate->symbol);
        if (candidate->is_too_large || out->size + candidate->json.size > MAX_TEXT_BYTES)
            write_absence("This function was left out to keep the page small. sear annotate shows it.", out);
        else
            output_bytes(out, candidate->json.data, candidate->json.size);
        output_char(out, '}');
    }
}
