#include "view/stat/stat.h"

#include <locale.h>

#include "view/stat/frame.h"
#include "view/stat/table.h"

enum {
    INTERVALS_PER_HEADING = 26
};

struct stat_view {
    struct stat_setup setup;
    struct series_list series;
    locale_t locale; /* for text only: a decimal comma would break the formats that programs read */

    struct stat_tally interval;
    VEC(struct stat_reading) previous; /* at the end of the last interval */
    uint64_t previous_ns;
    size_t interval_count;

    struct stat_tally runs;
    struct run_times times;
};

struct stat_view *stat_view_new(const struct stat_setup *setup)
{
    struct stat_view *view = xcalloc(1, sizeof *view);
    view->setup = *setup;
    view->series = stat_series_list_make(setup);
    view->interval = view->runs = (struct stat_tally){.setup = &view->setup, .series = &view->series};
    if (setup->style.format == STAT_TEXT)
        view->locale = newlocale(LC_NUMERIC_MASK, "", NULL);
    return view;
}

void stat_view_free(struct stat_view *view)
{
    if (view->locale)
        freelocale(view->locale);
    stat_tally_free(&view->interval);
    stat_tally_free(&view->runs);
    stat_series_list_free(&view->series);
    vec_free(&view->previous);
    vec_free(&view->times.each_ns);
    free(view);
}

static void restore_locale(const locale_t *locale)
{
    uselocale(*locale);
}

/* Until the end of the scope. Without a locale, nothing changes. */
#define SCOPED_LOCALE(locale) CLEANUP(restore_locale) UNUSED locale_t outer_ = uselocale(locale)

static uint64_t growth(uint64_t before, uint64_t now)
{
    return now > before ? now - before : 0;
}

static struct stat_reading change_since(const struct stat_view *view, const struct stat_reading *before,
                                        const struct stat_reading *now)
{
    struct stat_reading change = *now;
    if (!view->setup.events[now->event].spec->is_snapshot)
        change.value = growth(before->value, now->value);
    change.enabled = growth(before->enabled, now->enabled);
    change.running = growth(before->running, now->running);
    change.residence = growth(before->residence, now->residence);
    return change;
}

static void tally_interval(struct stat_view *view, const struct stat_snapshot *snapshot)
{
    AUTO_FREE struct stat_reading *changes = xcalloc(snapshot->reading_count, sizeof *changes);
    vec_resize(&view->previous, snapshot->reading_count);
    for (size_t i = 0; i < snapshot->reading_count; i++) {
        changes[i] = change_since(view, &view->previous.items[i], &snapshot->readings[i]);
        view->previous.items[i] = snapshot->readings[i];
    }
    stat_tally_clear(&view->interval);
    stat_tally_add(&view->interval, changes, snapshot->reading_count);
}

void stat_view_print_interval(struct stat_view *view, const struct stat_snapshot *snapshot, struct output *out)
{
    SCOPED_LOCALE(view->locale);
    const struct stat_style *style = &view->setup.style;
    if (style->interval_clear)
        output_terminal_code(out, "\033[H\033[2J");
    if (style->format == STAT_TEXT && (style->interval_clear || view->interval_count % INTERVALS_PER_HEADING == 0))
        stat_print_heading(style, out);
    tally_interval(view, snapshot);
    uint64_t duration = growth(view->previous_ns, snapshot->elapsed_ns);
    stat_table_print(&view->interval, ROW_OF_INTERVAL, snapshot->elapsed_ns, (double)duration, out);
    view->previous_ns = snapshot->elapsed_ns;
    view->interval_count++;
}

void stat_view_add_run(struct stat_view *view, const struct stat_snapshot *snapshot)
{
    stat_tally_add(&view->runs, snapshot->readings, snapshot->reading_count);
    spread_add(&view->times.elapsed_ns, (double)snapshot->elapsed_ns);
    if (view->setup.style.table)
        vec_push(&view->times.each_ns, snapshot->elapsed_ns);
    view->times.has_usage = snapshot->has_usage;
    view->times.user_ns = snapshot->user_ns;
    view->times.system_ns = snapshot->system_ns;
    view->previous.count = 0;
    view->previous_ns = 0;
}

void stat_view_print_runs(struct stat_view *view, struct output *out)
{
    SCOPED_LOCALE(view->locale);
    const struct stat_style *style = &view->setup.style;
    if (style->format == STAT_TEXT && !style->after_intervals)
        stat_print_title(&view->setup, &view->times, out);
    stat_table_print(&view->runs, style->after_intervals ? ROW_AFTER_INTERVALS : ROW_OF_RUNS, 0,
                     view->times.elapsed_ns.mean, out);
    if (style->format == STAT_TEXT) {
        if (view->setup.event_count)
            output_char(out, '\n');
        stat_print_times(&view->times, out);
    }
    stat_tally_clear(&view->runs);
    view->times.elapsed_ns = (struct spread){0};
    view->times.each_ns.count = 0;
}
