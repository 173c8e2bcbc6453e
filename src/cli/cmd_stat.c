#include <limits.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/config.h"
#include "cli/console.h"
#include "cli/open_log.h"
#include "cli/stat_session.h"

enum {
    SHORTEST_TIMEOUT_MS = 10,
    HIGHEST_CACHE_LEVEL = 9
};

static struct error *parse_event_word(void *field, const struct option_use *use)
{
    struct stat_settings *settings = field;
    char letter = use->spec->letter;
    vec_push(&settings->event_words, (struct event_word){letter == 'e'   ? WORD_EVENTS
                                                         : letter == 'G' ? WORD_CGROUPS
                                                                         : WORD_FILTER,
                                                         use->value});
    return NULL;
}

static struct error *parse_delay(void *field, const struct option_use *use)
{
    uint64_t delay_ms;
    if (text_equals(use->value, "-1"))
        *(int64_t *)field = DELAY_UNTIL_ENABLED;
    else if (text_to_u64(use->value, &delay_ms) && delay_ms <= INT_MAX)
        *(int64_t *)field = (int64_t)delay_ms;
    else
        return error_hint(error_new("'%s' is not a delay", use->value), "Give milliseconds, or -1 to start disabled.");
    return NULL;
}

static struct error *parse_cache_level(const char *text, unsigned *level)
{
    uint64_t number;
    if ((*text != 'L' && *text != 'l') || !text_to_u64(text + 1, &number) || !number || number > HIGHEST_CACHE_LEVEL)
        return error_hint(error_new("'%s' is not a cache level", text), "Write it like --per-cache=L2.");
    *level = (unsigned)number;
    return NULL;
}

static struct error *parse_grouping(void *field, const struct option_use *use)
{
    static const char *const names[] = {
        [STAT_PER_CPU] = "no-aggr",         [STAT_PER_CORE] = "per-core",     [STAT_PER_CACHE] = "per-cache",
        [STAT_PER_CLUSTER] = "per-cluster", [STAT_PER_DIE] = "per-die",       [STAT_PER_SOCKET] = "per-socket",
        [STAT_PER_NODE] = "per-node",       [STAT_PER_THREAD] = "per-thread",
    };
    struct stat_style *style = field;
    for (size_t grouping = STAT_PER_CPU; grouping < ARRAY_SIZE(names); grouping++)
        if (text_equals(names[grouping], use->spec->name))
            style->grouping = (enum stat_grouping)grouping;
    return use->value ? parse_cache_level(use->value, &style->cache_level) : NULL;
}

#define SETTING(name) offsetof(struct stat_settings, name)

static const struct option_spec counting_options[] = {
    {'e', "event", OPTION_CUSTOM, 0, "EVENTS", "what to count (`sear list` shows the events)",
     .parse = parse_event_word},
    {0, "filter", OPTION_CUSTOM, 0, "CONDITION", "count the preceding tracepoint only where this holds",
     .parse = parse_event_word},
    {'d', "detailed", OPTION_COUNT, SETTING(detail), NULL, "add cache events; -dd and -ddd add more"},
    {'n', "null", OPTION_FLAG, SETTING(no_events), NULL, "count no default events, and only take the time"},
    {0, "cputype", OPTION_STRING, SETTING(parsing.cputype), "TYPE",
     "on a hybrid processor, count on core or on atom only", .choices = "core atom"},
    {0, "all-user", OPTION_FLAG, SETTING(counters.all_user), NULL, "count in user space only"},
    {0, "all-kernel", OPTION_FLAG, SETTING(counters.all_kernel), NULL, "count in the kernel only"},
    {'p', "pid", OPTION_STRING, SETTING(target.pids), "PIDS", "count these running processes"},
    {'t', "tid", OPTION_STRING, SETTING(target.tids), "TIDS", "count these running threads"},
    {'a', "all-cpus", OPTION_FLAG, SETTING(target.all_cpus), NULL, "count everything on every CPU"},
    {'C', "cpu", OPTION_STRING, SETTING(target.cpus), "CPUS", "count everything on these CPUs, such as 0,2-3"},
    {'G', "cgroup", OPTION_CUSTOM, 0, "NAMES", "confine the preceding events to these cgroups",
     .parse = parse_event_word},
    {'i', "no-inherit", OPTION_FLAG, SETTING(counters.no_inherit), NULL, "leave out new threads and children"},
    {0},
};

static const struct option_spec timing_options[] = {
    {'I', "interval-print", OPTION_NUMBER, SETTING(schedule.interval_ms), "MS", "print the counts of each interval"},
    {0, "interval-count", OPTION_NUMBER, SETTING(schedule.interval_count), "N", "end after that many intervals"},
    {0, "interval-clear", OPTION_FLAG, SETTING(style.interval_clear), NULL, "clear the screen before each interval"},
    {0, "summary", OPTION_FLAG, SETTING(summary), NULL, "print the totals after the intervals"},
    {0, "timeout", OPTION_NUMBER, SETTING(schedule.timeout_ms), "MS", "end after that long"},
    {'D', "delay", OPTION_CUSTOM, SETTING(schedule.delay_ms), "MS", "start counting that late; -1 waits for --control",
     .parse = parse_delay},
    {0, "control", OPTION_STRING, SETTING(control), "CHANNEL",
     "take enable, disable, stop and ping from fd:CTL[,ACK] or fifo:CTL[,ACK]"},
    {'r', "repeat", OPTION_NUMBER, SETTING(run_count), "N", "print the mean and spread of N runs; 0 repeats for ever"},
    {0, "pre", OPTION_STRING, SETTING(pre_command), "COMMAND", "run this shell command before each run"},
    {0, "post", OPTION_STRING, SETTING(post_command), "COMMAND", "run this shell command after each run"},
    {'S', "sync", OPTION_FLAG, SETTING(syncs), NULL, "write the file system's buffers out before each run"},
    {0},
};

#define GROUPING(letter, name, help)                                                                                   \
    {                                                                                                                  \
        letter, name, OPTION_CUSTOM, SETTING(style), NULL, help, .parse = parse_grouping                               \
    }

static const struct option_spec output_options[] = {
    GROUPING('A', "no-aggr", "a row for each CPU"),
    GROUPING(0, "per-core", "a row for each core"),
    GROUPING(0, "per-cluster", "a row for each cluster of cores"),
    GROUPING(0, "per-die", "a row for each die"),
    GROUPING(0, "per-socket", "a row for each socket"),
    GROUPING(0, "per-node", "a row for each NUMA node"),
    GROUPING(0, "per-thread", "a row for each thread"),
    {0, "per-cache", OPTION_CUSTOM, SETTING(style), "LEVEL",
     "a row for each cache, such as L2 (default: the last level)", OPTION_VALUE_ATTACHED, parse_grouping},
    {0, "no-merge", OPTION_FLAG, SETTING(style.no_merge), NULL, "a row for each of several like PMUs"},
    {0, "hybrid-merge", OPTION_FLAG, SETTING(style.hybrid_merge), NULL, "sum over the kinds of core"},
    {0, "no-scale", OPTION_FLAG, SETTING(style.no_scale), NULL, "do not scale multiplexed counts up"},
    {'B', "big-num", OPTION_SWITCH, SETTING(big_numbers), NULL, "group digits as the locale has it (default)"},
    {0, "table", OPTION_FLAG, SETTING(style.table), NULL, "with -r, show the time of each run"},
    {'x', "field-separator", OPTION_STRING, SETTING(style.separator), "TEXT", "print fields with this between them"},
    {0, "no-csv-summary", OPTION_FLAG, SETTING(style.no_summary_column), NULL,
     "with -x and --summary, leave the word 'summary' out"},
    {'j', "json-output", OPTION_FLAG, SETTING(json), NULL, "print a JSON object for each row"},
    {'o', "output", OPTION_STRING, SETTING(output), "FILE", "print there (default: standard error)"},
    {0, "log-fd", OPTION_NUMBER, SETTING(log_fd), "FD", "print to this descriptor"},
    {0, "append", OPTION_FLAG, SETTING(appends), NULL, "add to the file of -o or --log-fd"},
    {'q', "quiet", OPTION_FLAG, SETTING(quiet), NULL, "print nothing but errors"},
    {'v', "verbose", OPTION_COUNT, SETTING(verbosity), NULL,
     "show the raw readings; -vv also what the kernel is asked"},
    {0},
};

static const struct option_spec lacking_options[] = {
    {0, "bpf-attr-map", OPTION_LACKING},
    {0, "bpf-counters", OPTION_LACKING},
    {'b', "bpf-prog", OPTION_LACKING},
    {0, "for-each-cgroup", OPTION_LACKING, .help = "Repeat -e EVENTS -G CGROUP,CGROUP for each cgroup."},
    {0, "iostat", OPTION_LACKING},
    {0, "metric-no-group", OPTION_LACKING},
    {0, "metric-no-merge", OPTION_LACKING},
    {0, "metric-no-threshold", OPTION_LACKING},
    {0, "metric-only", OPTION_LACKING},
    {'M', "metrics", OPTION_LACKING},
    {0, "percore-show-thread", OPTION_LACKING},
    {0, "pfm-events", OPTION_LACKING},
    {0, "record-tpebs", OPTION_LACKING},
    {0, "smi-cost", OPTION_LACKING},
    {0, "td-level", OPTION_LACKING},
    {0, "topdown", OPTION_LACKING},
    {'T', "transaction", OPTION_LACKING},
    {0},
};

/* Comes before the options, which override it. */
static struct error *configure(struct stat_settings *settings, const struct config *config)
{
    struct stat_style *style = &settings->style;
    settings->parsing.vendor_folder = config_string(config, "events.folder", NULL);
    bool big_numbers = true;
    TRY(config_get_bool(config, "stat.big-num", &big_numbers));
    style->no_big_numbers = !big_numbers;
    return config_get_bool(config, "stat.no-csv-summary", &style->no_summary_column);
}

static struct error *check_combinations(const struct stat_settings *settings)
{
    const struct counting_schedule *schedule = &settings->schedule;
    const struct {
        bool applies;
        const char *message;
    } faults[] = {
        {schedule->interval_ms > INT_MAX, "the interval of -I is too long"},
        {schedule->timeout_ms > INT_MAX, "the time of --timeout is too long"},
        {schedule->timeout_ms && schedule->timeout_ms < SHORTEST_TIMEOUT_MS, "--timeout must be at least 10 ms"},
        {schedule->timeout_ms && schedule->interval_ms, "--timeout does not go with -I: use --interval-count"},
        {schedule->interval_count && !schedule->interval_ms, "--interval-count needs -I"},
        {schedule->interval_ms && settings->run_count != 1, "-r does not go with -I"},
        {settings->style.table && settings->run_count < 2, "--table needs -r with two runs or more"},
        {settings->counters.all_user && settings->counters.all_kernel, "--all-user does not go with --all-kernel"},
        {settings->output && settings->log_fd, "-o does not go with --log-fd"},
        {settings->log_fd > INT_MAX, "the number of --log-fd is no descriptor"},
        {settings->style.separator && settings->json, "-x does not go with -j"},
        {settings->style.separator && settings->big_numbers == CHOICE_YES, "-x does not go with -B"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
        if (faults[i].applies)
            return error_new("%s", faults[i].message);
    return NULL;
}

static void complete_settings(struct stat_settings *settings)
{
    struct stat_style *style = &settings->style;
    style->format = settings->json ? STAT_JSON : style->separator ? STAT_CSV : STAT_TEXT;
    if (style->separator && text_equals(style->separator, "\\t"))
        style->separator = "\t";
    if (settings->big_numbers != CHOICE_UNSET)
        style->no_big_numbers = settings->big_numbers == CHOICE_NO;
    style->after_intervals = settings->schedule.interval_ms && settings->summary;
    settings->parsing.notifier = console_notifier(settings->quiet);
    style->repeated = settings->run_count > 1;
    settings->counters.per_thread = style->grouping == STAT_PER_THREAD;
}

static struct error *refuse_subcommand(const char *word)
{
    if ((!text_equals(word, "record") && !text_equals(word, "report")) || workload_exists(word))
        return NULL;
    return error_hint(error_new("sear stat does not support perf's 'stat %s'", word),
                      "To keep counts, use -j -o FILE.");
}

static void settings_free(struct stat_settings *settings)
{
    vec_free(&settings->event_words);
}

static struct error *run_stat(struct invocation *call)
{
    CLEANUP(settings_free) struct stat_settings settings = {.run_count = 1};
    TRY(configure(&settings, call->config));
    TRY(options_parse(&stat_command, &settings, call));
    TRY(check_combinations(&settings));
    complete_settings(&settings);
    if (call->argc > 0)
        TRY(refuse_subcommand(call->argv[0]));
    if (settings.verbosity >= 2)
        open_log_start();
    return stat_session_run(&settings, call->argc > 0 ? call->argv : NULL, &call->status);
}

const struct command stat_command = {
    .name = "stat",
    .summary = "Count events in a command, running processes or the machine",
    .usage = "[OPTIONS] [--] COMMAND [ARGUMENTS]\n"
             "[OPTIONS] -p PIDS | -t TIDS | -a | -C CPUS [[--] COMMAND]",
    .description = "With -p, -t, -a or -C a command only sets the duration; without one, end with Ctrl-C. "
                   "The counts go to standard error. sear exits with the command's status.",
    .groups =
        (const struct option_group[]){{counting_options}, {timing_options}, {output_options}, {lacking_options}, {0}},
    .stops_at_first_operand = true,
    .run = run_stat,
};
