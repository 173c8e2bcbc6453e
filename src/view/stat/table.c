#include "view/stat/table.h"

enum {
    LEAST_UNIT_WIDTH = 4
};

/* What became of a series in all places together. */
enum fate {
    FATE_UNREAD,
    FATE_REFUSED,
    FATE_OPENED
};

struct table {
    const struct stat_tally *tally;
    double duration_ns;
    VEC(struct stat_row) rows;
};

static enum fate fate_of(const struct stat_tally *tally, size_t index)
{
    enum fate fate = FATE_UNREAD;
    vec_foreach (place, &tally->places) {
        if ((*place)->cells[index].has_counter)
            return FATE_OPENED;
        if ((*place)->cells[index].was_refused)
            fate = FATE_REFUSED;
    }
    return fate;
}

static struct stat_row make_row(const struct table *table, const struct place_tally *place, size_t index,
                                enum fate fate)
{
    const struct series_list *list = table->tally->series;
    const struct stat_cell *cell = &place->cells[index];
    double scale = list->all.items[index].spec->scale;
    bool is_partial = cell->running_ns.mean < cell->wanted_ns.mean;
    struct stat_row row = {
        .place = &place->place,
        .place_name = place->name,
        .cpu_count = cell->cpu_count,
        .series = &list->all.items[index],
        .value = cell->count.mean * scale,
        .decimals = floor(scale) == scale ? 0 : 2,
        .spread_percent = spread_percent(&cell->count),
        .running_ns = (uint64_t)fmin(cell->running_ns.mean, 0x1p63),
        .coverage_percent = is_partial ? 100 * cell->running_ns.mean / cell->wanted_ns.mean : 100,
    };
    if (cell->count.count)
        row.derived = stat_derive(list, place->cells, index, table->duration_ns);
    else
        row.absence = cell->has_counter || fate == FATE_UNREAD ? "<not counted>" : "<not supported>";
    return row;
}

/* Of all the threads of a machine, most do nothing. */
static bool hides_idle_threads(const struct stat_setup *setup)
{
    return setup->style.grouping == STAT_PER_THREAD &&
           (setup->subject == STAT_OF_WHOLE_SYSTEM || setup->subject == STAT_OF_CPUS);
}

/* An event that opened elsewhere has no row where it has no counter: an uncore one, say, on most CPUs. */
static void add_row(struct table *table, const struct place_tally *place, size_t index, enum fate fate)
{
    const struct stat_cell *cell = &place->cells[index];
    if (fate == FATE_OPENED && !cell->has_counter && !cell->was_refused)
        return;
    if (hides_idle_threads(table->tally->setup) && !cell->count.mean)
        return;
    vec_push(&table->rows, make_row(table, place, index, fate));
}

static int compare_by_series(const void *left, const void *right)
{
    const struct stat_row *a = left;
    const struct stat_row *b = right;
    if (a->series != b->series)
        return a->series < b->series ? -1 : 1;
    return stat_place_compare(a->place, b->place);
}

static void collect_rows(struct table *table)
{
    const struct stat_tally *tally = table->tally;
    size_t series_count = tally->series->all.count;
    AUTO_FREE enum fate *fates = xcalloc(series_count, sizeof *fates);
    for (size_t i = 0; i < series_count; i++)
        fates[i] = fate_of(tally, i);
    vec_foreach (place, &tally->places)
        for (size_t i = 0; i < series_count; i++)
            add_row(table, *place, i, fates[i]);
    if (!stat_place_layout(tally->setup->style.grouping)->shows_cpu_count)
        vec_sort(&table->rows, compare_by_series);
}

void stat_table_print(const struct stat_tally *tally, enum row_moment moment, uint64_t end_ns, double duration_ns,
                      struct output *out)
{
    static void (*const printers[])(const struct row_context *, const struct stat_row *, struct output *) = {
        [STAT_TEXT] = stat_row_print_text,
        [STAT_CSV] = stat_row_print_csv,
        [STAT_JSON] = stat_row_print_json,
    };
    struct row_context context = {
        .style = &tally->setup->style,
        .moment = moment,
        .elapsed_ns = end_ns,
        .unit_width = LEAST_UNIT_WIDTH,
    };
    vec_foreach (series, &tally->series->all) {
        context.has_cgroups |= series->cgroup != NULL;
        context.unit_width = (int)max_u64((uint64_t)context.unit_width, strlen(series->spec->unit));
    }
    struct table table = {.tally = tally, .duration_ns = duration_ns};
    collect_rows(&table);
    vec_foreach (row, &table.rows)
        printers[context.style->format](&context, row, out);
    vec_free(&table.rows);
}
