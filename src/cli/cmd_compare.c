#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/compare_session.h"
#include "cli/console.h"
#include "cli/output_file.h"
#include "view/compare/print.h"

enum {
    STATUS_ABOVE_LIMIT = 1,
    STATUS_ERROR = 2
};

struct limit {
    const char *metric; /* not ended by a zero */
    size_t metric_length;
    double percent;
    size_t index; /* of the metric */
};

struct compare_settings {
    struct compare_plan plan;
    VEC(struct limit) limits;
    bool json;
};

static void compare_settings_free(struct compare_settings *settings)
{
    event_list_free(&settings->plan.events);
    vec_free(&settings->limits);
}

static struct error *parse_events(void *events, const struct option_use *use)
{
    return event_list_parse(events, use->value);
}

static struct error *parse_count(void *count, const struct option_use *use)
{
    if (text_to_u64(use->value, count) && *(uint64_t *)count)
        return NULL;
    return error_new("--%s takes a whole number above zero, not '%s'", use->spec->name, use->value);
}

static struct error *parse_limit(void *field, const struct option_use *use)
{
    struct compare_settings *settings = field;
    const char *equals = strrchr(use->value, '='), *number = equals ? equals + 1 : use->value;
    char *end;
    struct limit limit = {use->value, equals ? (size_t)(equals - use->value) : 0, strtod(number, &end)};
    if (end == number || !text_equals(end, "%") || !isfinite(limit.percent) || limit.percent < 0)
        return error_hint(error_new("'%s' is no limit for --fail-above", use->value),
                          "Write 5%% for wall time, or name a row, as in peak-memory=10%%.");
    vec_push(&settings->limits, limit);
    return NULL;
}

#define AT(member) offsetof(struct compare_settings, member)

static const struct option_spec compare_options[] = {
    {'r', "runs", OPTION_CUSTOM, AT(plan.runs), "N", "run each command this often", .parse = parse_count},
    {0, "time", OPTION_CUSTOM, AT(plan.seconds), "SECONDS", "or run them for about this long in all (default: 5)",
     .parse = parse_count},
    {'w', "warmup", OPTION_NUMBER, AT(plan.warmups), "N", "first run each this often, unmeasured (default: 1)"},
    {0, "prepare", OPTION_STRING, AT(plan.prepare), "COMMAND", "run this before every run, unmeasured"},
    {'e', "event", OPTION_CUSTOM, AT(plan.events), "EVENTS", "compare these counters too", .parse = parse_events},
    {0, "fail-above", OPTION_CUSTOM, 0, "[ROW=]N%", "exit with 1 if B surely takes over N% more time, or more of a row",
     .parse = parse_limit},
    {0, "json", OPTION_FLAG, AT(json), NULL, "print JSON, with every run"},
    {'q', "quiet", OPTION_FLAG, AT(plan.quiet), NULL, "print no progress and no warnings"},
    {0},
};

static struct error *find_metric(struct limit *limit, const struct comparison *comparison)
{
    if (!limit->metric_length)
        return NULL;
    CLEANUP(output_free) struct output names = {0};
    for (limit->index = 0; limit->index < comparison->metrics.count; limit->index++) {
        const char *name = comparison->metrics.items[limit->index].name;
        if (strlen(name) == limit->metric_length && text_starts_with(limit->metric, name))
            return NULL;
        output_printf(&names, "%s%s", names.size ? ", " : "", name);
    }
    return error_hint(
        error_new("--fail-above names '%.*s', which is not compared", (int)limit->metric_length, limit->metric),
        "The rows are %s. -e adds counters.", output_string(&names));
}

static struct error *check_settings(struct compare_settings *settings, const struct comparison *comparison)
{
    const struct compare_plan *plan = &settings->plan;
    if (plan->runs && plan->seconds)
        return error_new("--runs and --time do not go together");
    size_t fewest = comparison_least_pairs(comparison);
    if (plan->runs && (plan->runs < fewest || plan->runs > MOST_RUNS))
        return error_hint(error_new("%" PRIu64 " runs are too %s", plan->runs,
                                    plan->runs < fewest ? "few to tell a change from noise" : "many"),
                          "--runs takes from %zu to %d.", fewest, MOST_RUNS);
    vec_foreach (limit, &settings->limits)
        TRY(find_metric(limit, comparison));
    return NULL;
}

static struct error *apply_limits(const struct compare_settings *settings, const struct comparison *comparison,
                                  bool *is_above)
{
    vec_foreach (limit, &settings->limits) {
        const struct metric *metric = &comparison->metrics.items[limit->index];
        if (metric->gap)
            return error_new("cannot apply --fail-above to %s: %s", metric->name, metric->gap);
        double least = (metric->ratio.low - 1) * 100, most = (metric->ratio.high - 1) * 100;
        if (least > limit->percent) {
            console_say("B has at least %.1f%% more %s than A, which is above the limit of %g%%", least, metric->name,
                        limit->percent);
            *is_above = true;
        } else if (most > limit->percent) {
            notify_warning(console_notifier(settings->plan.quiet),
                           "B may have up to %.1f%% more %s than A; more runs would show whether it is above %g%%",
                           most, metric->name, limit->percent);
        }
    }
    return NULL;
}

static struct error *print(const struct comparison *comparison, bool as_json)
{
    CLEANUP(output_free) struct output out = console_output();
    (as_json ? comparison_write_json : comparison_write_text)(comparison, &out);
    return output_flush(&out);
}

static struct error *run_compare(struct invocation *call)
{
    call->status = STATUS_ERROR;
    CLEANUP(compare_settings_free) struct compare_settings settings = {.plan.warmups = 1};
    TRY(options_parse(&compare_command, &settings, call));
    if (call->argc != SIDE_COUNT)
        return error_hint(
            error_new("compare takes two commands, and there %s %d", call->argc == 1 ? "is" : "are", call->argc),
            "Put each in quotes: sear compare './old input' './new input'. 'sear diff' compares recordings.");
    for (size_t i = 0; i < SIDE_COUNT; i++)
        if (is_plain_recording(call->argv[i]))
            return error_hint(error_new("compare runs commands, and '%s' is a recording", call->argv[i]),
                              "To compare recordings, write: sear diff --significance %s %s", call->argv[0],
                              call->argv[1]);
    CLEANUP(comparison_free) struct comparison comparison = {{call->argv[0], call->argv[1]}};
    TRY(compare_add_metrics(&settings.plan, &comparison));
    TRY(check_settings(&settings, &comparison));
    TRY(compare_run(&settings.plan, &comparison));
    comparison_judge(&comparison);
    TRY(print(&comparison, settings.json));
    bool is_above = false;
    TRY(apply_limits(&settings, &comparison, &is_above));
    call->status = is_above ? STATUS_ABOVE_LIMIT : EXIT_SUCCESS;
    return NULL;
}

const struct command compare_command = {
    .name = "compare",
    .summary = "Run two commands in turns, and tell whether one is really faster",
    .usage = "[OPTIONS] 'COMMAND A' 'COMMAND B'",
    .description = "Each command is run by /bin/sh, with nothing to read and its output hidden. Wall time, CPU time, "
                   "peak memory and counters are given as ratios of B to A, with intervals.\n"
                   "The exit status is 1 if B is above a limit of --fail-above, 2 after an error, and otherwise 0.",
    .groups = (const struct option_group[]){{compare_options, 0}, {0}},
    .operand = {.value = "COMMAND"},
    .run = run_compare,
};
