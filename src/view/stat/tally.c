#include "view/stat/tally.h"

#include "base/intern.h"
#include "base/search.h"

static struct place_tally *find_or_add_place(struct stat_tally *tally, const struct stat_place *place)
{
    size_t index =
        PARTITION_POINT(i, tally->places.count, stat_place_compare(&tally->places.items[i]->place, place) < 0);
    size_t later = tally->places.count - index;
    if (later && stat_place_compare(&tally->places.items[index]->place, place) == 0)
        return tally->places.items[index];
    struct place_tally *added = xcalloc(1, sizeof *added);
    added->place = *place;
    added->name = stat_place_name(place, NULL);
    added->cells = xcalloc(tally->series->all.count, sizeof *added->cells);
    vec_push(&tally->places, added);
    struct place_tally **slot = &tally->places.items[index];
    memmove((void *)(slot + 1), (void *)slot, later * vec_item_size(&tally->places));
    return *slot = added;
}

/* The thread or the CPU that decides a reading's place, or -1. */
static int source_of(enum stat_grouping kind, const struct stat_reading *reading)
{
    return kind == STAT_WHOLE ? -1 : kind == STAT_PER_THREAD ? reading->tid : reading->cpu;
}

static struct place_tally *place_of_source(struct stat_tally *tally, enum stat_grouping kind, int source)
{
    uint64_t key = (uint64_t)kind << 32 | (uint32_t)source;
    struct place_tally *found = map_get(&tally->by_source, key).pointer;
    if (!found) {
        struct stat_place place = stat_place_of(kind, tally->setup->style.cache_level, source);
        found = find_or_add_place(tally, &place);
        map_set_pointer(&tally->by_source, key, found);
    }
    return found;
}

/* What belongs to no thread or CPU, such as the elapsed time, is shown with the first. */
static int first_source(enum stat_grouping kind, const struct stat_reading *readings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (source_of(kind, &readings[i]) >= 0)
            return source_of(kind, &readings[i]);
    return -1;
}

static struct stat_cell *cell_of(struct stat_tally *tally, const struct stat_reading *reading, int default_source)
{
    enum stat_grouping kind = tally->setup->style.grouping;
    if (kind == STAT_PER_CPU && tally->setup->events[reading->event].spec->overrides.per_core.value)
        kind = STAT_PER_CORE;
    int source = source_of(kind, reading);
    struct place_tally *place = place_of_source(tally, kind, source < 0 ? default_source : source);
    if (kind == STAT_PER_THREAD && reading->comm) {
        free(place->name);
        place->name = stat_place_name(&place->place, reading->comm);
    }
    return &place->cells[tally->series->of_event[reading->event]];
}

/* Every CPU of a die reads the same counter of a per-package event, so only the first of them counts. */
static bool repeats_package(const struct stat_setup *setup, struct intern_table *seen,
                            const struct stat_reading *reading)
{
    if (!setup->events[reading->event].spec->is_per_package || reading->cpu < 0 || !reading->running)
        return false;
    struct stat_place die = stat_place_of(STAT_PER_DIE, 0, reading->cpu);
    int64_t key[] = {(int64_t)reading->event, die.path[0], die.path[1]};
    return !intern_is_new(seen, key, sizeof key);
}

static void add_to_cell(struct stat_cell *cell, const struct estimate *estimate)
{
    cell->sum.count += estimate->count;
    cell->sum.wanted_ns += estimate->wanted_ns;
    cell->sum.running_ns += estimate->running_ns;
    cell->sum.span_ns += estimate->span_ns;
    cell->summed++;
}

static void close_run(struct stat_cell *cell)
{
    if (!cell->summed || cell->lacks_copy)
        return;
    if (cell->sum.running_ns) {
        spread_add(&cell->count, cell->sum.count);
        spread_add(&cell->span_ns, cell->sum.span_ns);
    }
    spread_add(&cell->wanted_ns, cell->sum.wanted_ns);
    spread_add(&cell->running_ns, cell->sum.running_ns);
    cell->has_counter = true;
    cell->cpu_count = cell->summed;
    cell->sum = (struct estimate){0};
    cell->summed = 0;
}

void stat_tally_add(struct stat_tally *tally, const struct stat_reading *readings, size_t count)
{
    const struct stat_setup *setup = tally->setup;
    AUTO_FREE struct estimate *estimates = stat_estimate_all(setup, readings, count);
    CLEANUP(intern_free) struct intern_table packages = {0};
    int default_source = first_source(setup->style.grouping, readings, count);
    if (setup->style.grouping == STAT_WHOLE)
        place_of_source(tally, STAT_WHOLE, default_source);
    for (size_t i = 0; i < count; i++) {
        struct stat_cell *cell = cell_of(tally, &readings[i], default_source);
        cell->lacks_copy |= readings[i].not_supported && setup->events[readings[i].event].spec->is_copy;
        if (readings[i].not_supported)
            cell->was_refused = true;
        else if (!repeats_package(setup, &packages, &readings[i]))
            add_to_cell(cell, &estimates[i]);
    }
    vec_foreach (place, &tally->places)
        for (size_t i = 0; i < tally->series->all.count; i++)
            close_run(&(*place)->cells[i]);
}

void stat_tally_clear(struct stat_tally *tally)
{
    vec_foreach (place, &tally->places)
        memset((*place)->cells, 0, tally->series->all.count * sizeof(struct stat_cell));
}

void stat_tally_free(struct stat_tally *tally)
{
    vec_foreach (place, &tally->places) {
        free((*place)->name);
        free((*place)->cells);
        free(*place);
    }
    vec_free(&tally->places);
    map_free(&tally->by_source);
}
