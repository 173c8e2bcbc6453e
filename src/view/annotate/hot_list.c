#include "view/annotate/hot_list.h"

#include "base/disarmed.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "profile/aggregate.h"
#include "view/report/figure.h"

enum {
    ROWS_PER_JOB = 256
};

struct leaf_key {
    uint32_t frame, event;
};

/* Where an event is shown. */
struct seat {
    size_t section;
    uint32_t column;
};

struct collector {
    struct hot_list *list;
    struct profile *profile;
    const struct hot_list_options *options;
};

static bool accepts(void *context, UNUSED unsigned worker, const struct sample *sample)
{
    const struct collector *collector = context;
    return filter_accepts_moment(collector->options->filter, collector->profile, sample);
}

static void classify(UNUSED void *context, UNUSED unsigned worker, const struct sample *sample, struct tally *tally)
{
    tally_add(tally, &(struct leaf_key){sample->leaf_id, sample->event->index}, sample->fields.period);
}

static bool has_groups(const struct recording *recording)
{
    vec_foreach (event, &recording->events)
        if ((*event)->leader != *event)
            return true;
    return false;
}

static void entitle(struct hot_list *list, struct hot_section *section)
{
    const struct event *leader = section->first_event->leader;
    bool is_group = section->columns.count > 1 && leader->group_size > 1;
    CLEANUP(output_free) struct output text = {0};
    if (is_group)
        output_printf(&text, "%s { ", leader->group_name ? leader->group_name : "anon group");
    vec_foreach (column, &section->columns)
        output_printf(&text, "%s%s", column == section->columns.items ? "" : ", ", column->name);
    output_text(&text, is_group ? " }" : "");
    section->title = text_disarmed(arena_strdup(&list->arena, output_string(&text)));
}

static void seat_events(const struct collector *collector, struct seat *seats)
{
    struct hot_list *list = collector->list;
    const struct recording *recording = profile_recording(collector->profile);
    enum event_grouping grouping = collector->options->grouping;
    bool joins_all = grouping == GROUPING_FORCED && !has_groups(recording);
    for (size_t i = 0; i < recording->events.count; i++) {
        const struct event *event = recording->events.items[i];
        if (collector->options->skips_empty_events && !profile_event_totals(collector->profile, event).samples)
            continue;
        bool joins = list->sections.count && grouping != GROUPING_NONE &&
                     (joins_all || vec_last(&list->sections)->first_event->leader == event->leader);
        if (!joins)
            vec_push(&list->sections, (struct hot_section){.first_event = event});
        struct hot_section *section = vec_last(&list->sections);
        seats[i] = (struct seat){list->sections.count - 1, (uint32_t)section->columns.count};
        vec_push(&section->columns, (struct annotation_column){.name = event->name});
    }
    vec_foreach (section, &list->sections)
        entitle(list, section);
}

struct naming {
    const struct collector *collector;
    const struct table *table;
    struct sort_item *rows; /* each by the id of its function plus one, or by 0 if it is in none that is wanted */
};

/* The symbols of a module that the filter leaves out are never read. */
static void name_rows(void *context, UNUSED unsigned worker, size_t job)
{
    const struct naming *naming = context;
    const struct collector *collector = naming->collector;
    const struct table *table = naming->table;
    for (size_t i = job * ROWS_PER_JOB; i < min_u64((job + 1) * ROWS_PER_JOB, table->rows.count); i++) {
        const struct leaf_key *key = table->rows.items[i].key;
        const struct frame *frame = table->frames.items[key->frame];
        bool is_wanted = filter_accepts_place(collector->options->filter, frame->module, NULL);
        const struct function *function = is_wanted ? frame_function(collector->profile, frame) : NULL;
        naming->rows[i] = (struct sort_item){function ? function->id + 1 : 0, &table->rows.items[i]};
    }
}

static void find_least_named(const struct collector *collector, const struct table *table, const struct sort_item *rows)
{
    CLEANUP(map_free) struct map unnamed_by_module = {0};
    uint64_t total = 0, most = 0;
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct row *row = rows[i].value;
        const struct module *module = table->frames.items[((const struct leaf_key *)row->key)->frame]->module;
        total += row->samples;
        if (rows[i].key || !module || module->kind != MODULE_FILE ||
            !filter_accepts_place(collector->options->filter, module, NULL))
            continue;
        uint64_t unnamed = map_get(&unnamed_by_module, module->index).number + row->samples;
        map_set_number(&unnamed_by_module, module->index, unnamed);
        if (unnamed > most) {
            most = unnamed;
            collector->list->least_named = module;
        }
    }
    collector->list->unnamed_percent = percent_of(most, total);
}

/* Each function's frames come to lie together, unless there are callers among them. */
static void distribute_rows(const struct collector *collector, const struct table *table, const struct seat *seats)
{
    AUTO_FREE struct sort_item *order = xcalloc(table->rows.count, sizeof *order);
    parallel_for(profile_workers(collector->profile), (table->rows.count + ROWS_PER_JOB - 1) / ROWS_PER_JOB, name_rows,
                 &(struct naming){collector, table, order});
    find_least_named(collector, table, order);
    sort_by_key(order, table->rows.count);
    AUTO_VEC python_caller_list callers = {0};
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct row *row = order[i].value;
        const struct leaf_key *key = row->key;
        struct hot_section *section = &collector->list->sections.items[seats[key->event].section];
        struct frame_hits entry = {
            table->frames.items[key->frame], seats[key->event].column, {row->samples, row->weight}};
        hits_add(&section->columns.items[entry.column].total, entry.hits);
        if (order[i].key)
            vec_push(&section->frames, entry);
        python_callers_of_row(collector->profile, table, row, &callers);
        vec_foreach (caller, &callers)
            if (filter_accepts_place(collector->options->filter, caller->frame->module, NULL))
                vec_push(&section->frames, (struct frame_hits){caller->frame, entry.column, entry.hits, caller->role});
    }
}

static void gather_frames(const struct collector *collector, struct hot_section *section)
{
    size_t count = section->frames.count;
    if (!count || !timeline_has_python(profile_timeline(collector->profile)))
        return;
    AUTO_FREE struct frame_hits *scattered = xmemdup(section->frames.items, count * sizeof *scattered);
    AUTO_FREE struct sort_item *order = xcalloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct sort_item){frame_function(collector->profile, scattered[i].frame)->id, &scattered[i]};
    sort_by_key(order, count);
    for (size_t i = 0; i < count; i++)
        section->frames.items[i] = *(const struct frame_hits *)order[i].value;
}

static void list_functions(const struct collector *collector, const struct hot_section *section)
{
    struct hot_list *list = collector->list;
    const struct function *previous = NULL;
    vec_foreach (entry, &section->frames) {
        const struct function *function = frame_function(collector->profile, entry->frame);
        if (function != previous) {
            struct annotation_weights weights = {section->columns.items, section->columns.count, entry, 0};
            vec_push(&list->functions, (struct hot_function){function, section, weights});
        }
        previous = function;
        struct hot_function *hot = vec_last(&list->functions);
        hot->weights.frame_count++;
        if (entry->role == HIT_AS_LEAF)
            *(entry->column ? &hot->other_period : &hot->period) += entry->hits.period;
    }
}

static int compare_functions(const void *left, const void *right)
{
    const struct hot_function *a = left, *b = right;
    int order = compare_u64(a->section->first_event->index, b->section->first_event->index);
    order = order ? order : compare_u64(b->period, a->period);
    order = order ? order : compare_u64(b->other_period, a->other_period);
    order = order ? order : strcmp(a->function->name, b->function->name);
    order = order ? order : compare_u64(a->function->module->index, b->function->module->index);
    return order ? order : compare_u64(a->function->start, b->function->start);
}

struct error *hot_list_collect(struct hot_list *list, struct profile *profile, const struct hot_list_options *options)
{
    struct collector collector = {list, profile, options};
    struct aggregation aggregation = {
        .selection = {.with_python_stacks = true,
                      .accept = options->filter->cpus.ranges.count ? accepts : NULL,
                      .accept_context = &collector},
        .key_size = sizeof(struct leaf_key),
        .classify = classify,
        .is_by_code = true,
    };
    CLEANUP(table_free) struct table table = {0};
    TRY(filter_check(options->filter, profile));
    TRY(profile_aggregate(profile, &aggregation, &table));
    if (!options->filter->modules.names.count)
        profile_name_frames(profile, false);

    AUTO_FREE struct seat *seats = xcalloc(profile_recording(profile)->events.count, sizeof *seats);
    seat_events(&collector, seats);
    distribute_rows(&collector, &table, seats);
    vec_foreach (section, &list->sections) {
        gather_frames(&collector, section);
        list_functions(&collector, section);
    }
    vec_sort(&list->functions, compare_functions);
    return NULL;
}

void hot_list_free(struct hot_list *list)
{
    vec_foreach (section, &list->sections) {
        vec_free(&section->columns);
        vec_free(&section->frames);
    }
    vec_free(&list->sections);
    vec_free(&list->functions);
    arena_free(&list->arena);
}

struct annotation_weights hot_section_weights(const struct hot_section *section)
{
    return (struct annotation_weights){section->columns.items, section->columns.count, section->frames.items,
                                       section->frames.count};
}

double hot_function_percent(const struct hot_function *hot)
{
    return percent_of(hot->period, hot->section->columns.items[0].total.period);
}
