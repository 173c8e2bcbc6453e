#include "view/diff/table.h"

#include <math.h>

#include "view/diff/slice.h"
#include "view/report/keys/cells.h"

static struct key_value capture_slice(const struct observation *observation)
{
    return number_value(slice_of_sample(observation->order->profile, observation->sample));
}

static const struct cell_format slice_format = {compare_numbers};
static const struct sort_key slice_key = {"", "", capture_slice, identify_captured, &slice_format};

struct error *diff_plan_slices(struct report_plan *plan)
{
    if (plan->order.count == MAX_SORT_KEYS)
        return error_new("a comparison can have at most %d sort keys", MAX_SORT_KEYS - 1);
    plan->order.keys[plan->order.count++] = &slice_key;
    plan->retention = RETAIN_NOTHING;
    return NULL;
}

static size_t count_shown_keys(const struct diff_table *table)
{
    return table->baseline->plan->order.count - table->options->judges;
}

/* Code goes by its names, since addresses move. As in perf, all that has no name is one symbol. */
static void write_identity(const struct sort_key *key, const struct cell *cell, const struct site *site,
                           struct output *out)
{
    if (text_equals(key->name, "symbol")) {
        output_text(out, site->function ? site->function->name : "");
    } else if (text_equals(key->name, "dso")) {
        output_text(out, site->module ? site->module->name : "");
    } else if (cell->identity.object) {
        key->format->print(cell, max_u64(key->format->width ? key->format->width(cell) : 0, UINT8_MAX), out);
        while (out->size && out->data[out->size - 1] == ' ')
            out->size--;
    } else {
        output_unsigned(out, cell->identity.number, 0);
    }
    output_char(out, '\0');
}

static bool is_fleeting(const struct sort_key *key, const struct site *site)
{
    static const char *const names[] = {"pid", "tid", "tgid", "time", "addr"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (text_equals(key->name, names[i]))
            return true;
    if (text_equals(key->name, "dso"))
        return site->module && site->module->kind == MODULE_ANONYMOUS;
    return key->traits & KEY_NEEDS_FRAMES && !site->function;
}

static uint32_t find_row(struct diff_table *table, const struct report *report, const struct entry *entry,
                         struct output *identity)
{
    const struct site *site = site_by_id(&report->paths->sites, entry->site);
    const struct sort_key *const *keys = report->plan->order.keys;
    identity->size = 0;
    for (size_t i = 0; i < count_shown_keys(table); i++)
        write_identity(keys[i], &entry->cells[i], site, identity);
    uint32_t index = intern(&table->identities, output_string(identity), identity->size);
    if (index == table->rows.count) {
        struct diff_value *values = arena_alloc(&table->values, table->sides.count * sizeof *values);
        vec_push(&table->rows,
                 (struct diff_row){entry, values, site->cpumode == PERF_RECORD_MISC_KERNEL, .table = table});
        vec_last(&table->rows)->site = site;
        for (size_t i = 0; i < count_shown_keys(table); i++)
            vec_last(&table->rows)->is_fleeting |= is_fleeting(keys[i], site);
    }
    struct diff_row *row = &table->rows.items[index];
    row->joins_addresses |= !site->function && !row->site->function && site->address != row->site->address;
    return index;
}

bool diff_is_unnamed_code(const struct diff_row *row)
{
    for (size_t i = 0; i < count_shown_keys(row->table); i++)
        if (text_equals(row->table->baseline->plan->order.keys[i]->name, "symbol"))
            return !row->site->function;
    return false;
}

static void add_entries(struct diff_table *table, const struct report *report, size_t index)
{
    struct diff_side *side = &table->sides.items[index];
    CLEANUP(output_free) struct output identity = {0};
    side->total = side->section->members.items[0].total.weight;
    vec_foreach (entry, &side->section->entries) {
        uint32_t row = find_row(table, report, *entry, &identity);
        struct amount amount = (*entry)->charges[0].self;
        struct diff_value *value = &table->rows.items[row].values[index];
        value->weight += amount.weight;
        value->is_present = true;
        if (table->options->judges) {
            uint64_t slice = (*entry)->cells[count_shown_keys(table)].identity.number;
            vec_push(&side->portions, portion_in_slice(slice, row, amount.weight, amount.samples));
        }
    }
}

static void add_to_slice(struct intern_table *slices, portion_list *portions, uint64_t slice, struct amount amount)
{
    uint32_t index = intern(slices, &slice, sizeof slice);
    if (index >= portions->count)
        vec_push(portions, portion_in_slice(slice, 0, 0, 0));
    portions->items[index].weight += amount.weight;
    portions->items[index].samples += amount.samples;
}

/* What the filter hides still counts towards the shares, as one more row. */
static void add_hidden_portions(struct diff_side *side, const struct report *report, uint32_t row)
{
    size_t capture = 0;
    for (size_t i = 0; report->plan->order.keys[i] != &slice_key; i++)
        capture += report->plan->order.keys[i]->capture != NULL;
    CLEANUP(intern_free) struct intern_table slices = {0};
    AUTO_VEC portion_list hidden = {0};
    vec_foreach (path, &report->paths->paths) {
        const struct context *context = path_context(report->paths, path);
        if (context->event == side->section->members.items[0].event->index)
            add_to_slice(&slices, &hidden, context->captured[capture].number, path->amount);
    }
    vec_foreach (portion, &side->portions)
        add_to_slice(&slices, &hidden, slice_of_portion(portion), (struct amount){-portion->weight, -portion->samples});
    vec_foreach (portion, &hidden) {
        portion->row = row;
        if (portion->samples)
            vec_push(&side->portions, *portion);
    }
}

static void judge_side(struct diff_table *table, size_t side)
{
    AUTO_FREE bool *is_kernel = xcalloc(table->rows.count + 1, sizeof *is_kernel);
    for (size_t i = 0; i < table->rows.count; i++)
        is_kernel[i] = table->rows.items[i].is_kernel;
    struct evidence evidence = {&table->sides.items[0].portions, &table->sides.items[side].portions,
                                table->rows.count + 1, .is_kernel = is_kernel,
                                .comparisons = table->baseline->sections.count * (table->sides.count - 1)};
    AUTO_FREE struct judgement *judgements = judge_changes(&evidence);
    vec_foreach (row, &table->rows) {
        struct diff_value *value = &row->values[side];
        value->judgement = judgements[row - table->rows.items];
        if (row->is_fleeting && value->is_present != row->values[0].is_present)
            value->judgement.verdict = VERDICT_UNMATCHED;
    }
}

static bool is_named_on_one_side(const struct diff_row *row, size_t side)
{
    return row->values[side].is_present != row->values[0].is_present && row->site->function && row->site->module;
}

static uint64_t hash_of_name(const struct diff_row *row)
{
    return hash_bytes(row->site->function->name, strlen(row->site->function->name));
}

/* A function whose file has another name now is neither gone nor new. */
static void excuse_renamed(struct diff_table *table, size_t side)
{
    CLEANUP(map_free) struct map gone_by_name = {0};
    vec_foreach (row, &table->rows)
        if (is_named_on_one_side(row, side) && !row->values[side].is_present)
            map_set_pointer(&gone_by_name, hash_of_name(row), row);
    vec_foreach (row, &table->rows) {
        bool is_new = is_named_on_one_side(row, side) && row->values[side].is_present;
        struct diff_row *gone = is_new ? map_get(&gone_by_name, hash_of_name(row)).pointer : NULL;
        if (!gone || text_equals(gone->site->module->name, row->site->module->name))
            continue;
        table->has_renamed_file |= percent_of(row->values[side].weight, table->sides.items[side].total) >= 1;
        gone->values[side].judgement.verdict = row->values[side].judgement.verdict = VERDICT_UNMATCHED;
    }
}

static void judge_sides(struct diff_table *table, const struct report *reports)
{
    for (size_t i = 0; i < table->sides.count; i++) {
        struct diff_side *side = &table->sides.items[i];
        if (side->section && !reports[i].plan->is_relative)
            add_hidden_portions(side, &reports[i], (uint32_t)table->rows.count);
        if (i && side->section)
            judge_side(table, i);
    }
}

static void keep_paired_rows(struct diff_table *table)
{
    size_t kept = 0;
    vec_foreach (row, &table->rows) {
        bool has_pair = false;
        for (size_t side = 1; side < table->sides.count; side++)
            has_pair |= row->values[side].is_present;
        if (row->values[0].is_present && has_pair)
            table->rows.items[kept++] = *row;
        else
            table->shown_baseline -= row->values[0].weight;
    }
    table->rows.count = kept;
}

double diff_delta(const struct diff_table *table, const struct diff_row *row, size_t side)
{
    return percent_of(row->values[side].weight, table->sides.items[side].total) -
           percent_of(row->values[0].weight, table->sides.items[0].total);
}

int64_t diff_weighted(const struct diff_table *table, const struct diff_row *row, size_t side)
{
    return (int64_t)(row->values[side].weight * (uint64_t)table->options->data_factor -
                     row->values[0].weight * (uint64_t)table->options->baseline_factor);
}

double diff_computed(const struct diff_table *table, const struct diff_row *row, size_t side)
{
    enum diff_method method = table->options->method;
    if (method == DIFF_DELTA || method == DIFF_DELTA_ABS)
        return diff_delta(table, row, side);
    if (!row->values[0].is_present)
        return 0;
    if (method == DIFF_WEIGHTED)
        return (double)diff_weighted(table, row, side);
    return (double)row->values[side].weight / (double)max_u64(row->values[0].weight, 1);
}

static bool is_present(const struct diff_row *row, size_t side)
{
    return row->values[side].is_present;
}

bool diff_has_delta(const struct diff_row *row, size_t side)
{
    const struct diff_table *table = row->table;
    return is_present(row, side) || (table->options->judges && table->sides.items[side].section && is_present(row, 0));
}

static bool has_changed(const struct diff_row *row, size_t side)
{
    return verdict_is_change(row->values[side].judgement.verdict);
}

static int compare_column(const struct diff_row *a, const struct diff_row *b, size_t side)
{
    if (!side)
        return compare_u64(b->values[0].weight, a->values[0].weight);
    bool needs_baseline = a->table->options->method == DIFF_RATIO || a->table->options->method == DIFF_WEIGHTED;
    bool (*has_figure)(const struct diff_row *, size_t) = needs_baseline ? is_present : diff_has_delta;
    if (!has_figure(a, side) || !has_figure(b, side))
        return has_figure(b, side) - has_figure(a, side);
    if (needs_baseline && a->values[0].is_present != b->values[0].is_present)
        return b->values[0].is_present - a->values[0].is_present;
    if (needs_baseline && !a->values[0].is_present)
        return compare_u64(b->values[side].weight, a->values[side].weight);
    double first = diff_computed(a->table, a, side), second = diff_computed(b->table, b, side);
    if (a->table->options->method == DIFF_DELTA_ABS)
        return (fabs(first) < fabs(second)) - (fabs(first) > fabs(second));
    return (first < second) - (first > second);
}

static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;
    const struct diff_table *table = a->table;
    int order = has_changed(b, table->options->order) - has_changed(a, table->options->order);
    order = order ? order : compare_column(a, b, table->options->order);
    for (size_t side = 0; !order && side < table->sides.count; side++)
        order = compare_column(a, b, side);
    for (size_t i = 0; !order && i < count_shown_keys(table); i++)
        order = table->baseline->plan->order.keys[i]->format->compare(&a->entry->cells[i], &b->entry->cells[i]);
    return order;
}

static bool count_alike(const struct event *a, const struct event *b)
{
    return a->attr.type == b->attr.type && a->attr.config == b->attr.config;
}

/* Of several that count the same, as cycles:u and cycles:k do, it is the one of the same name. */
static const struct report_section *find_section(const struct report *report, const struct event *wanted)
{
    const struct report_section *alike = NULL;
    vec_foreach (section, &report->sections) {
        const struct event *event = section->members.items[0].event;
        if (text_equals(event->name, wanted->name))
            return section;
        if (!alike && count_alike(event, wanted))
            alike = section;
    }
    return alike;
}

void diff_table_build(struct diff_table *table, const struct report *reports, size_t count,
                      const struct report_section *section, const struct diff_options *options)
{
    table->options = options;
    table->baseline = reports;
    const struct member *member = &section->members.items[0];
    table->shown_baseline = member->total.weight;
    vec_resize(&table->sides, count);
    for (size_t i = 0; i < count; i++) {
        table->sides.items[i].section = i ? find_section(&reports[i], member->event) : section;
        if (table->sides.items[i].section)
            add_entries(table, &reports[i], i);
    }
    if (options->judges)
        judge_sides(table, reports);
    for (size_t i = 1; i < count; i++)
        excuse_renamed(table, i);
    if (options->is_baseline_only)
        keep_paired_rows(table);
    vec_sort(&table->rows, compare_rows);
}

void diff_table_free(struct diff_table *table)
{
    vec_foreach (side, &table->sides)
        vec_free(&side->portions);
    vec_free(&table->sides);
    vec_free(&table->rows);
    intern_free(&table->identities);
    arena_free(&table->values);
}
