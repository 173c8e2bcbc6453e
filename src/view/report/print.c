#include "view/report/print.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "view/report/color.h"
#include "view/report/print_levels.h"
#include "view/report/print_tree.h"

/* The work in one job, counted in call chains. A line of the table costs as much as a few of those. */
enum {
    JOB_COST = 8192,
    LINE_COST = 8,
};

struct print_worker {
    _Alignas(64) struct call_tree_builder trees;
    struct output text;
};

struct line {
    const struct entry *entry; /* NULL for the note that a whole level is below the limit */
    uint32_t level;
};

struct printing {
    const struct columns *columns;
    double percent_limit;
    VEC(struct line) lines;
    VEC(size_t) job_ends; /* in the lines */
    struct output *out;
    struct print_worker workers[MAX_WORKERS];
};

static void print_preamble(const struct report *report, struct output *out)
{
    for (size_t i = 0; i < report->plan->order.count; i++) {
        const char *value = columns_sole_value(report->plan, i);
        if (value)
            output_printf(out, "# %s: %s\n", report->plan->order.keys[i]->name, value);
    }
    const struct profile *profile = report->paths->sites.profile;
    uint64_t lost = 0;
    vec_foreach (event, &profile_recording(profile)->events)
        lost += profile_event_totals(profile, *event).lost_samples;
    output_printf(out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", lost);
}

static void print_event_names(const struct report_section *section, struct output *out)
{
    bool is_plural = section->leader || section->members.count > 1 || section->members.items[0].event->group_size > 1;
    output_text(out, is_plural ? " of events '" : " of event '");
    if (section->leader)
        output_printf(out, "%s { ", section->leader->group_name ? section->leader->group_name : "anon group");
    vec_foreach (member, &section->members)
        output_printf(out, "%s%s", member == section->members.items ? "" : ", ", member->event->name);
    output_text(out, section->leader ? " }'" : "'");
}

static void print_title(const struct report_plan *plan, const struct report_section *section, struct output *out)
{
    struct amount total = {0};
    vec_foreach (member, &section->members)
        amount_add(&total, member->total);
    const char *unit = " KMG";
    for (; total.samples > 1000 && unit[1]; unit++)
        total.samples /= 1000;

    output_printf(out, "# Samples: %" PRIu64 "%c", total.samples, *unit);
    print_event_names(section, out);
    if (plan->filter->times.text)
        output_printf(out, " (time slices: %s)", plan->filter->times.text);
    if (plan->order.options.is_memory_mode)
        output_printf(out, "\n# Total weight : %" PRIu64 "\n# Sort order   : %s\n", total.weight, plan->sort_text);
    else
        output_printf(out, "\n# Event count (approx.): %" PRIu64 "\n", total.weight);
    if (plan->filter->has_socket)
        output_printf(out, "# Processor Socket: %" PRIu64 "\n", plan->filter->socket);
    output_text(out, "#\n");
}

static void print_headings(const struct columns *columns, struct output *out)
{
    CLEANUP(output_free) struct output text = {0};
    print_title(columns->report->plan, columns->section, &text);
    (columns->section->arrangement.level_count ? levels_print_headings : columns_print_headings)(columns, &text);
    output_bytes(out, text.data, text.size);
}

static void add_lines(struct printing *printing, struct entry *const *entries, size_t count, uint32_t level)
{
    const struct columns *columns = printing->columns;
    size_t lines_before = printing->lines.count;
    for (size_t i = 0; i < count; i++) {
        uint64_t weight = report_weight(columns->report, entries[i]->charges);
        if (percent_of(weight, columns->section->members.items[0].total.weight) < printing->percent_limit)
            continue;
        vec_push(&printing->lines, (struct line){entries[i], level});
        if (entries[i]->children.count)
            add_lines(printing, entries[i]->children.items, entries[i]->children.count, level + 1);
    }
    if (level && printing->lines.count == lines_before)
        vec_push(&printing->lines, (struct line){NULL, level});
}

static void plan_jobs(struct printing *printing)
{
    size_t cost = 0;
    for (size_t i = 0; i < printing->lines.count; i++) {
        if (cost >= JOB_COST) {
            vec_push(&printing->job_ends, i);
            cost = 0;
        }
        const struct entry *entry = printing->lines.items[i].entry;
        cost += LINE_COST + (entry ? entry->chains.count : 0);
    }
    vec_push(&printing->job_ends, printing->lines.count);
}

static void render_line(const struct printing *printing, struct print_worker *worker, struct line line)
{
    const struct columns *columns = printing->columns;
    if (!line.entry) {
        levels_print_omission(columns, line.level, printing->percent_limit, &worker->text);
        return;
    }
    if (columns->section->arrangement.level_count)
        levels_print_entry(columns, line.entry, line.level, &worker->text);
    else
        columns_print_entry(columns, line.entry, &worker->text);
    call_tree_print(call_tree_build(&worker->trees, columns->report, columns->section, line.entry), columns, line.entry,
                    &worker->text);
}

static void render_job(void *context, unsigned worker, size_t job)
{
    struct printing *printing = context;
    printing->workers[worker].text.size = 0;
    for (size_t i = job ? printing->job_ends.items[job - 1] : 0; i < printing->job_ends.items[job]; i++)
        render_line(printing, &printing->workers[worker], printing->lines.items[i]);
}

static bool deliver_job(void *context, unsigned worker, UNUSED size_t job)
{
    struct printing *printing = context;
    color_deliver(printing->workers[worker].text.data, printing->workers[worker].text.size, printing->out);
    return !printing->out->failure;
}

static void print_entries(const struct columns *columns, double percent_limit, struct output *out)
{
    struct printing printing = {columns, percent_limit, .out = out};
    unsigned workers = report_workers(columns->report);
    add_lines(&printing, columns->section->entries.items, columns->section->entries.count, 0);
    plan_jobs(&printing);
    parallel_in_order(workers, printing.job_ends.count, render_job, deliver_job, &printing);
    for (unsigned i = 0; i < workers; i++) {
        call_tree_builder_free(&printing.workers[i].trees);
        output_free(&printing.workers[i].text);
    }
    vec_free(&printing.lines);
    vec_free(&printing.job_ends);
}

void report_print(const struct report *report, const struct print_options *options, struct output *out)
{
    if (!options->is_quiet)
        print_preamble(report, out);
    vec_foreach (section, &report->sections) {
        CLEANUP(columns_free) struct columns columns = columns_lay_out(report, section, &options->columns);
        if (!options->is_quiet)
            print_headings(&columns, out);
        print_entries(&columns, options->percent_limit, out);
        output_text(out, "\n\n");
    }
    if (!options->is_quiet)
        output_text(out, "#\n# (Tip: To see the same samples as a picture, run: sear flame)\n#\n");
}
