#include "view/report/print.h"

#include <inttypes.h>

#include "base/parallel.h"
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

struct printing {
    const struct columns *columns;
    VEC(size_t) job_ends; /* in the section's entries */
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
    output_text(out, section->leader || section->members.count > 1 ? " of events '" : " of event '");
    if (section->leader)
        output_printf(out, "%s { ", section->leader->group_name ? section->leader->group_name : "anon group");
    vec_foreach (member, &section->members)
        output_printf(out, "%s%s", member == section->members.items ? "" : ", ", member->event->name);
    output_text(out, section->leader ? " }'" : "'");
}

static void print_title(const struct columns *columns, struct output *out)
{
    struct amount total = {0};
    vec_foreach (member, &columns->section->members)
        amount_add(&total, member->total);
    const char *unit = " KMG";
    for (; total.samples > 1000 && unit[1]; unit++)
        total.samples /= 1000;

    output_printf(out, "# Samples: %" PRIu64 "%c", total.samples, *unit);
    print_event_names(columns->section, out);
    if (columns->report->plan->filter->times.text)
        output_printf(out, " (time slices: %s)", columns->report->plan->filter->times.text);
    output_printf(out, "\n# Event count (approx.): %" PRIu64 "\n#\n", total.weight);
    columns_print_headings(columns, out);
    output_char(out, '\n');
    columns_print_rule(columns, out);
    output_text(out, "\n#\n");
}

static void plan_jobs(struct printing *printing, double percent_limit)
{
    const struct report_section *section = printing->columns->section;
    size_t end = 0, cost = 0;
    vec_foreach (entry, &section->entries) {
        uint64_t weight = report_weight(printing->columns->report, (*entry)->charges);
        if (percent_of(weight, section->members.items[0].total.weight) < percent_limit)
            break;
        if (cost >= JOB_COST) {
            vec_push(&printing->job_ends, end);
            cost = 0;
        }
        cost += LINE_COST + (*entry)->chains.count;
        end++;
    }
    vec_push(&printing->job_ends, end);
}

static void render_job(void *context, unsigned worker_number, size_t job)
{
    struct printing *printing = context;
    struct print_worker *worker = &printing->workers[worker_number];
    const struct report *report = printing->columns->report;
    const struct report_section *section = printing->columns->section;
    worker->text.size = 0;
    for (size_t i = job ? printing->job_ends.items[job - 1] : 0; i < printing->job_ends.items[job]; i++) {
        const struct entry *entry = section->entries.items[i];
        columns_print_entry(printing->columns, entry, &worker->text);
        output_char(&worker->text, '\n');
        call_tree_print(call_tree_build(&worker->trees, report, section, entry), report, section, entry, &worker->text);
    }
}

static bool deliver_job(void *context, unsigned worker, UNUSED size_t job)
{
    struct printing *printing = context;
    output_bytes(printing->out, printing->workers[worker].text.data, printing->workers[worker].text.size);
    return !printing->out->failure;
}

static void print_entries(const struct columns *columns, double percent_limit, struct output *out)
{
    struct printing printing = {columns, .out = out};
    unsigned workers = profile_workers(columns->report->paths->sites.profile);
    plan_jobs(&printing, percent_limit);
    parallel_in_order(workers, printing.job_ends.count, render_job, deliver_job, &printing);
    for (unsigned i = 0; i < workers; i++) {
        call_tree_builder_free(&printing.workers[i].trees);
        output_free(&printing.workers[i].text);
    }
    vec_free(&printing.job_ends);
}

void report_print(const struct report *report, const struct print_options *options, struct output *out)
{
    if (!options->is_quiet)
        print_preamble(report, out);
    vec_foreach (section, &report->sections) {
        CLEANUP(columns_free) struct columns columns = columns_lay_out(report, section, options->columns);
        if (!options->is_quiet)
            print_title(&columns, out);
        print_entries(&columns, options->percent_limit, out);
        output_text(out, "\n\n");
    }
    if (!options->is_quiet)
        output_text(out, "#\n# (Tip: To see the same samples as a picture, run: sear flame)\n#\n");
}
