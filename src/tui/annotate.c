#include "tui/annotate.h"

#include <inttypes.h>

#include "base/clock.h"
#include "tui/annotate_browse.h"
#include "tui/annotate_draw.h"
#include "tui/dialog.h"

enum {
    MODULE_WIDTH = 20
};

static const struct key_help keys[] = {
    {"Up Down PgUp PgDn", "Move; < and > scroll sideways"},
    {"Enter Right a", "Annotate the function"},
    {"h ?", "This help"},
    {"q Esc", "Leave"},
    {0},
};

struct candidate {
    const struct function *function;
    double percent; /* the mean over the events */
    uint64_t samples;
};

struct chooser {
    struct annotate_session *session;
    VEC(struct candidate) candidates;
    struct list list;
};

static int hottest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = (a->percent < b->percent) - (a->percent > b->percent);
    return order ? order : strcmp(a->function->name, b->function->name);
}

static void sum_candidates(struct chooser *chooser)
{
    const struct annotate_source *source = &chooser->session->source;
    const struct annotation_weights *weights = &source->weights;
    CLEANUP(map_free) struct map places = {0}; /* by function; plus one */
    chooser->candidates.count = 0;
    for (size_t i = 0; i < weights->frame_count; i++) {
        const struct frame_hits *frame = &weights->frames[i];
        const struct function *function = frame_function(source->profile, frame->frame);
        if (!function)
            continue;
        size_t place = map_get(&places, function->id).number;
        if (!place) {
            vec_push(&chooser->candidates, (struct candidate){function});
            place = chooser->candidates.count;
            map_set_number(&places, function->id, place);
        }
        struct candidate *candidate = &chooser->candidates.items[place - 1];
        candidate->samples += frame->hits.samples;
        candidate->percent += percent_of(frame->hits.period, weights->columns[frame->column].total.period) /
                              (double)weights->column_count;
    }
}

static const struct function *selected_function(const struct chooser *chooser)
{
    size_t row = chooser->list.selected;
    return row < chooser->candidates.count ? chooser->candidates.items[row].function : NULL;
}

static void rank_candidates(struct chooser *chooser)
{
    const struct function *selected = selected_function(chooser);
    sum_candidates(chooser);
    vec_sort(&chooser->candidates, hottest_first);
    chooser->list.count = chooser->candidates.count;
    for (size_t row = 0; row < chooser->candidates.count; row++)
        if (chooser->candidates.items[row].function == selected)
            chooser->list.selected = row;
}

static void draw_candidate(void *context, size_t row, struct pen *pen)
{
    const struct candidate *candidate = &((const struct chooser *)context)->candidates.items[row];
    const struct module *module = candidate->function->module;
    pen_printf(pen, style_of_percent(candidate->percent), "%7.2f%%%c", candidate->percent,
               heat_mark(candidate->percent));
    pen_printf(pen, STYLE_PLAIN, "%9" PRIu64 "  ", candidate->samples);
    pen_field(pen, STYLE_PLAIN, module ? module->name : "[unknown]", MODULE_WIDTH);
    pen_printf(pen, STYLE_PLAIN, "  %s", candidate->function->name);
}

static void draw(void *context)
{
    struct chooser *chooser = context;
    struct terminal *terminal = chooser->session->terminal;
    struct area area = frame_draw(terminal, "Functions to annotate");
    if (area.height > 0) {
        struct pen pen = pen_at(terminal, area, 0);
        pen_printf(&pen, STYLE_HEADING, "Overhead %9s  %-*s  Symbol", "Samples", MODULE_WIDTH, "Shared Object");
        pen_fill(&pen, STYLE_HEADING);
        area.y++;
        area.height--;
        list_draw(&chooser->list, terminal, area, draw_candidate, chooser);
    }
    if (chooser->candidates.count)
        status_draw(terminal, STYLE_BAR, "Enter annotate, q leave");
    else
        status_draw(terminal, STYLE_WARNING, "No sample is in a function with a symbol");
}

/* Whether the user stays. */
static bool handle(struct chooser *chooser, struct press press)
{
    struct terminal *terminal = chooser->session->terminal;
    struct backdrop backdrop = {draw, chooser};
    if (list_handle(&chooser->list, &press))
        return true;
    const struct function *function = selected_function(chooser);
    if (function && (press.key == PRESS_ENTER || press.key == PRESS_RIGHT || press.key == 'a'))
        error_run(terminal, backdrop, annotate_browse(chooser->session, function));
    else if (press.key == 'h' || press.key == '?' || press.key == PRESS_F1)
        help_run(terminal, backdrop, "Keys", keys);
    if (chooser->session->source.refresh && !chooser->session->failure)
        rank_candidates(chooser);
    return press.key != 'q' && press.key != PRESS_ESCAPE && press.key != PRESS_QUIT;
}

static void choose_functions(struct annotate_session *session)
{
    struct chooser chooser = {session};
    rank_candidates(&chooser);
    do
        draw(&chooser);
    while (handle(&chooser, annotate_session_read(session)));
    vec_free(&chooser.candidates);
}

struct error *annotate_screen_run(struct terminal *terminal, const struct annotate_source *source,
                                  const struct function *function)
{
    struct annotate_session session = {terminal, *source, {source->style}, monotonic_ms()};
    if (function)
        TRY(annotate_browse(&session, function));
    else
        choose_functions(&session);
    return session.failure;
}

struct error *annotate_site_run(struct terminal *terminal, const struct annotate_source *source,
                                const struct path_set *paths, const struct site *site, const struct event *event)
{
    if (!site->function)
        return error_hint(error_new("cannot annotate code of %s that has no symbol",
                                    site->module ? site->module->name : "unknown origin"),
                          "Install its debug symbols, or set DEBUGINFOD_URLS.");

    struct annotation_column column = {event->name};
    AUTO_VEC VEC(struct frame_hits) frames = {0};
    vec_foreach (sampled, &paths->sampled_frames) {
        const struct context *context = paths->contexts.values.items[sampled->context].bytes;
        if (context->event != event->index)
            continue;
        struct hits hits = {sampled->amount.samples, sampled->amount.weight};
        column.total.samples += hits.samples;
        column.total.period += hits.period;
        if (!context->is_hidden)
            vec_push(&frames, (struct frame_hits){sampled->frame, .hits = hits});
    }
    struct annotate_source weighed = *source;
    weighed.profile = paths->sites.profile;
    weighed.weights = (struct annotation_weights){&column, 1, frames.items, frames.count};
    return annotate_screen_run(terminal, &weighed, site->function);
}
