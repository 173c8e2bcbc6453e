#include "cli/record_options.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "binary/buildid_cache.h"
#include "cli/closing_line.h"
#include "cli/config.h"
#include "cli/console.h"
#include "view/doctor/figures.h"

#define COMMAND_LINE_LIMIT (16 << 20)
#define RING_SIZE_LIMIT (UINT64_C(1) << 32)

static struct error *parse_event(void *field, const struct option_use *use)
{
    struct record_settings *settings = field;
    vec_push(&settings->recorder.events, use->value);
    return NULL;
}

struct error *record_parse_qualifier(void *field, const struct option_use *use)
{
    struct recorder_options *recorder = field;
    vec_push(&recorder->qualifiers,
             (struct event_qualifier){use->spec->letter == 'G' ? QUALIFIER_CGROUPS : QUALIFIER_FILTER, use->value,
                                      recorder->events.count});
    return NULL;
}

static struct error *parse_frequency(void *field, const struct option_use *use)
{
    uint64_t *frequency = field;
    if (text_equals(use->value, "max"))
        *frequency = UINT64_MAX;
    else if (!text_to_u64(use->value, frequency) || *frequency == 0)
        return error_hint(error_new("'%s' is not a frequency", use->value), "Give samples per second, or max.");
    return NULL;
}

static struct error *parse_period(void *field, const struct option_use *use)
{
    uint64_t *period = field;
    if (!text_to_u64(use->value, period) || *period == 0 || *period > INT64_MAX)
        return error_hint(error_new("'%s' is not a period", use->value), "Give the number of events per sample.");
    return NULL;
}

static struct error *parse_buffer_size(const char *text, uint64_t *size)
{
    static const char suffixes[] = "BKMG";
    uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    size_t length = strlen(text);
    const char *suffix = length ? strchr(suffixes, text[length - 1]) : NULL;
    uint64_t unit = suffix ? UINT64_C(1) << (10 * (suffix - suffixes)) : page_size;
    AUTO_FREE char *digits = xstrndup(text, suffix ? length - 1 : length);
    uint64_t count;
    if (!text_to_u64(digits, &count) || count == 0 || count > RING_SIZE_LIMIT / unit)
        return error_hint(error_new("'%s' is not a buffer size", text),
                          "Give a number of pages, or a size such as 512K or 16M, up to 4G.");
    for (*size = page_size; *size < count * unit;)
        *size *= 2;
    return NULL;
}

static struct error *parse_buffer_sizes(void *field, const struct option_use *use)
{
    struct recorder_options *recorder = field;
    const char *comma = strchrnul(use->value, ',');
    AUTO_FREE char *ring = xstrndup(use->value, (size_t)(comma - use->value));
    if (*ring || !*comma)
        TRY(parse_buffer_size(ring, &recorder->sampling.ring_size));
    return *comma ? parse_buffer_size(comma + 1, &recorder->aux.area_size) : NULL;
}

static struct error *want_stacks(void *field, UNUSED const struct option_use *use)
{
    enum call_graph *method = field;
    if (*method == CALL_GRAPH_NONE)
        *method = CALL_GRAPH_BEST;
    return NULL;
}

static struct error *parse_call_graph(void *field, const struct option_use *use)
{
    return history_parse_call_graph(field, use->value);
}

#define SETTING(name) offsetof(struct record_settings, name)
#define TARGET(name) SETTING(recorder.target.name)
#define SAMPLING(name) SETTING(recorder.sampling.name)

const struct option_spec record_options[] = {
    {'e', "event", OPTION_CUSTOM, 0, "EVENT", "what to sample (default: cycles, or else cpu-clock)",
     .parse = parse_event},
    {'F', "freq", OPTION_CUSTOM, SAMPLING(frequency), "HZ", "samples per second, or max (default: 4000)",
     .parse = parse_frequency},
    {'c', "count", OPTION_CUSTOM, SAMPLING(period), "N", "take a sample every N events", .parse = parse_period},
    {'p', "pid", OPTION_STRING, TARGET(pids), "PIDS", "record these running processes"},
    {'t', "tid", OPTION_STRING, TARGET(tids), "TIDS", "record these running threads"},
    {'a', "all-cpus", OPTION_FLAG, TARGET(all_cpus), NULL, "record the whole machine"},
    {'C', "cpu", OPTION_STRING, TARGET(cpus), "CPUS", "record all that runs on these CPUs, such as 0,2-3"},
    {'g', NULL, OPTION_CUSTOM, SAMPLING(history.call_graph), NULL, "record call stacks: dwarf, but fp with -a and -C",
     .parse = want_stacks},
    {0, "call-graph", OPTION_CUSTOM, SAMPLING(history), "fp|dwarf[,SIZE]|lbr",
     "follow frame pointers, unwind SIZE bytes of the stack, or ask the processor", .parse = parse_call_graph,
     .choices = "fp dwarf lbr"},
    {0, "no-python", OPTION_FLAG, SETTING(recorder.no_python), NULL, "leave Python's frames out of the stacks",
     OPTION_OWN},
    {0, "off-cpu", OPTION_FLAG, SAMPLING(off_cpu), NULL, "also record where threads wait, and how long; implies -g"},
    {'m', "mmap-pages", OPTION_CUSTOM, SETTING(recorder), "PAGES[,PAGES]",
     "each CPU's buffer, and a trace's, in pages or as in 16M", .parse = parse_buffer_sizes},
    {'q', "quiet", OPTION_FLAG, SETTING(quiet), NULL, "print nothing but errors"},
    {0},
};

void record_settings_free(struct record_settings *settings)
{
    vec_free(&settings->recorder.events);
    vec_free(&settings->recorder.qualifiers);
    timetable_free(&settings->recorder.timetable);
}

bool record_has_target(const struct record_settings *settings)
{
    const struct target_options *target = &settings->recorder.target;
    return target->pids || target->tids || target->cpus || target->all_cpus;
}

/* The configuration says how to record stacks, but not whether to, and yields to --call-graph. */
static struct error *configure_stacks(const struct config *config, struct history *history)
{
    const char *name = config_find(config, "record.call-graph") ? "record.call-graph" : "call-graph.record-mode";
    const char *method = config_string(config, name, NULL);
    if (method && history->call_graph == CALL_GRAPH_BEST)
        TRY(config_blame(config, name, history_parse_call_graph(history, method)));

    name = "call-graph.dump-size";
    bool may_copy_stacks = history->call_graph == CALL_GRAPH_BEST || history->call_graph == CALL_GRAPH_DWARF;
    if (!may_copy_stacks || history->stack_size || !config_find(config, name))
        return NULL;
    uint64_t size = 0;
    TRY(config_get_number(config, name, &size));
    const char *written = config_find(config, name)->value;
    return config_blame(config, name, error_wrap(history_set_stack_size(history, size), "'%s'", written));
}

struct command_line {
    char *text;
    VEC(char *) words;
};

/* Parsing has rearranged argv, but not the strings that the kernel shows. */
static void command_line_read(struct command_line *line)
{
    size_t size = 0;
    CLEANUP(error_freep) struct error *error = file_read("/proc/self/cmdline", COMMAND_LINE_LIMIT, &line->text, &size);
    for (size_t offset = 0; !error && offset < size; offset += strlen(line->text + offset) + 1)
        vec_push(&line->words, line->text + offset);
    vec_push(&line->words, NULL);
}

static void command_line_free(struct command_line *line)
{
    free(line->text);
    vec_free(&line->words);
}

struct error *record_run(const struct record_settings *settings, const char *path, char *const *command,
                         struct recorder_summary *summary)
{
    CLEANUP(command_line_free) struct command_line line = {0};
    command_line_read(&line);
    AUTO_FREE char *cache = settings->no_build_id_cache ? NULL : buildid_cache_root(NULL);

    struct recorder_options options = settings->recorder;
    if (options.sampling.off_cpu)
        TRY(want_stacks(&options.sampling.history.call_graph, NULL));
    TRY(configure_stacks(settings->config, &options.sampling.history));
    options.vendor_folder = config_string(settings->config, "events.folder", NULL);
    const char *bpf = getenv("SEAR_BPF");
    options.sampling.no_bpf_events |= bpf && text_equals(bpf, "no");
    options.path = path;
    options.command = command;
    options.command_line = line.words.items;
    options.version = SEAR_VERSION;
    options.build_id_cache = cache && text_equals(cache, "/dev/null") ? NULL : cache;
    options.notifier = console_notifier(settings->quiet);
    return recorder_run(&options, summary);
}

/* More threads would shorten the wait for its closing line by milliseconds, and lengthen it on a crowded machine. */
#define SMALL_RECORDING (8 << 20)

/* It looks for names as a later command will, but says nothing and fetches nothing. */
static struct error *read_back(const char *path, uint64_t size, struct quality *quality)
{
    const struct profile_options options = {.input = {.path = path, .force = true},
                                            .is_frugal = size < SMALL_RECORDING};
    CLEANUP(profile_closep) struct profile *profile = NULL;
    TRY(profile_open(&options, &profile));
    return quality_of_profile(quality, profile);
}

static bool can_be_read_back(const char *path)
{
    struct stat status;
    return !text_equals(path, "-") && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Judging it would take decoding it, which is far slower than recording. */
static void say_trace_summary(const struct recorder_summary *summary, const char *path)
{
    const struct notifier *notifier = console_notifier(false);
    CLEANUP(output_free) struct output line = {0};
    output_printf(&line, "wrote %" PRIu64 " bytes of trace", summary->trace_bytes);
    if (summary->samples) {
        output_text(&line, " and ");
        figures_write_samples(summary->samples, &line);
    }
    notify_warning(notifier, "%s to %s (%.3f MB)", output_string(&line),
                   text_equals(path, "-") ? "standard output" : path, (double)summary->file_size / (1 << 20));
    if (summary->trace_gaps)
        notify_warning(notifier,
                       "the trace has %" PRIu64 " gaps, where a buffer was full; give larger ones with -m ,SIZE",
                       summary->trace_gaps);
    if (summary->lost_samples)
        notify_warning(notifier, "%" PRIu64 " records were lost; give larger buffers with -m", summary->lost_samples);
}

void record_say_summary(const struct recorder_summary *summary, const char *path)
{
    if (summary->has_trace) {
        say_trace_summary(summary, path);
        return;
    }
    CLEANUP(quality_free) struct quality quality = {0};
    bool is_kept = can_be_read_back(path);
    CLEANUP(error_freep)
    struct error *error = is_kept && summary->samples ? read_back(path, summary->file_size, &quality) : NULL;
    if (!is_kept || error) {
        quality.stacks = summary->stacks;
        quality.whole_stacks = summary->whole_stacks;
    }
    quality.kept_samples = summary->samples;
    quality.lost_samples = summary->lost_samples;
    quality.throttlings = summary->throttlings;

    CLEANUP(output_free) struct output opening = {0};
    output_text(&opening, "wrote ");
    figures_write_samples(summary->samples, &opening);
    output_printf(&opening, " to %s (%.3f MB)", text_equals(path, "-") ? "standard output" : path,
                  (double)summary->file_size / (1 << 20));
    say_closing_line(output_string(&opening), &quality, summary, is_kept ? path : NULL);
}
