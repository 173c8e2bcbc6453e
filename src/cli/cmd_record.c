#include <inttypes.h>

#include "base/text.h"
#include "cli/config.h"
#include "cli/console.h"
#include "cli/debuginfod_option.h"
#include "cli/open_log.h"
#include "cli/record_fields.h"
#include "cli/record_options.h"
#include "cli/record_pieces.h"
#include "cli/record_slips.h"

#define HIGHEST_COMPRESSION_LEVEL 22

struct settings {
    struct record_settings record;
    const char *output;
    bool with_time, describes_end;
    int verbosity;
    enum choice mapping_build_ids;
    struct debuginfod_settings debuginfod;
};

static struct error *parse_compression_level(void *field, const struct option_use *use)
{
    uint64_t level = 1;
    /* cargo-flamegraph writes -z=3. */
    if (use->value && (!text_to_u64(use->value + (*use->value == '='), &level) || level > HIGHEST_COMPRESSION_LEVEL))
        return error_new("'%s' is not a compression level from 0 to %d", use->value, HIGHEST_COMPRESSION_LEVEL);
    *(int *)field = (int)level;
    return NULL;
}

static struct error *parse_delay(void *field, const struct option_use *use)
{
    return timetable_parse(field, use->value);
}

static struct error *parse_snapshot(void *field, const struct option_use *use)
{
    struct aux_options *aux = field;
    const char *size = use->value ? use->value : "";
    aux->takes_snapshots = true;
    aux->snapshots_at_exit = *size == 'e';
    size += aux->snapshots_at_exit;
    if (*size && (!text_to_u64(size, &aux->snapshot_size) || !aux->snapshot_size || aux->snapshot_size > UINT32_MAX))
        return error_hint(error_new("'%s' is not a snapshot's size", size), "Give bytes, as in -S0x100000 or -Se4096.");
    return NULL;
}

#define SETTING(name) offsetof(struct settings, name)
#define RECORDER(name) SETTING(record.recorder.name)

static const struct option_spec own_options[] = {
    {'o', "output", OPTION_STRING, SETTING(output), "FILE",
     "where to write (default: perf.data; - is standard output)"},
    {0, "raw-stacks", OPTION_FLAG, RECORDER(sampling.raw_stacks), NULL,
     "store stack copies as perf does, to unwind later", OPTION_OWN},
    {'z', "compression-level", OPTION_CUSTOM, RECORDER(compression_level), "LEVEL",
     "compress with zstd (default level: 1)", OPTION_VALUE_ATTACHED, parse_compression_level},
    {'i', "no-inherit", OPTION_FLAG, RECORDER(sampling.no_inherit), NULL, "leave out new threads and children"},
    {0, "all-user", OPTION_FLAG, RECORDER(sampling.all_user), NULL, "sample user space only"},
    {0, "all-kernel", OPTION_FLAG, RECORDER(sampling.all_kernel), NULL, "sample the kernel only"},
    {0, "strict-freq", OPTION_FLAG, RECORDER(sampling.strict_frequency), NULL,
     "fail if -F is above the kernel's limit"},
    {'u', "uid", OPTION_STRING, RECORDER(target.user), "USER", "record the running processes of this user"},
    {'G', "cgroup", OPTION_CUSTOM, SETTING(record.recorder), "NAMES", "confine the events before it to these cgroups",
     .parse = record_parse_qualifier},
    {0, "filter", OPTION_CUSTOM, SETTING(record.recorder), "FILTER",
     "confine the last -e's tracepoints or hardware trace", .parse = record_parse_qualifier},
    {0, "exclude-perf", OPTION_CUSTOM, SETTING(record.recorder), NULL,
     "drop sear's own hits of the last -e's tracepoints", .parse = record_parse_qualifier},
    {0, "cputype", OPTION_STRING, RECORDER(cputype), "core|atom", "on a hybrid processor, sample one kind of core",
     OPTION_OWN, .choices = "core atom"},
    {'D', "delay", OPTION_CUSTOM, RECORDER(timetable), "MS", "start late, sample spans such as 10-20, or wait: -1",
     .parse = parse_delay},
    {0, "control", OPTION_STRING, RECORDER(control), "fd:CTL[,ACK]|fifo:CTL[,ACK]",
     "take the commands enable, disable, snapshot, stop and ping"},
    {'S', "snapshot", OPTION_CUSTOM, RECORDER(aux), "[e][BYTES]",
     "keep a hardware trace only on SIGUSR2; with e, at the end too", OPTION_VALUE_ATTACHED, parse_snapshot},
    {0, "overwrite", OPTION_FLAG, RECORDER(sampling.overwrite), NULL,
     "keep only the newest samples, as many as -m holds"},
    {0, "tail-synthesize", OPTION_FLAG, SETTING(describes_end), NULL,
     "describe the tasks as they are at the end (always done)"},
    {0, "per-thread", OPTION_FLAG, RECORDER(aux.per_thread), NULL,
     "follow only the present threads, each with a trace of its own"},
    {0, "no-bpf-event", OPTION_FLAG, RECORDER(sampling.no_bpf_events), NULL, "do not describe BPF programs"},
    {'v', "verbose", OPTION_COUNT, SETTING(verbosity), NULL, "show the buffers' size; twice, each event's attribute"},
    {'T', "timestamp", OPTION_FLAG, SETTING(with_time), NULL, "store the time in each sample (always done)"},
    {'B', "no-buildid", OPTION_FLAG, RECORDER(no_build_ids), NULL, "store no build ids"},
    {'N', "no-buildid-cache", OPTION_FLAG, SETTING(record.no_build_id_cache), NULL,
     "keep no copies of binaries in ~/.debug"},
    {0, "buildid-all", OPTION_FLAG, RECORDER(all_build_ids), NULL,
     "store the build ids of binaries with no samples too"},
    {0, "buildid-mmap", OPTION_SWITCH, SETTING(mapping_build_ids), NULL,
     "have the kernel put build ids in mapping records (default)"},
    {0},
};

static const struct option_spec lacking_options[] = {
    {0, "affinity", OPTION_LACKING},
    {0, "aio", OPTION_LACKING},
    {0, "aux-sample", OPTION_LACKING},
    {0, "dry-run", OPTION_LACKING},
    {0, "kcore", OPTION_LACKING},
    {0, "mmap-flush", OPTION_LACKING},
    {0, "no-buffering", OPTION_LACKING},
    {0, "num-thread-synthesize", OPTION_LACKING},
    {0, "off-cpu-thresh", OPTION_LACKING},
    {0, "proc-map-timeout", OPTION_LACKING},
    {'r', "realtime", OPTION_LACKING},
    {0, "setup-filter", OPTION_LACKING},
    {0, "switch-output-event", OPTION_LACKING, .help = "Use --switch-output, and send SIGUSR2."},
    {0, "synth", OPTION_LACKING},
    {0, "threads", OPTION_LACKING},
    {0, "timestamp-boundary", OPTION_LACKING},
    {0, "vmlinux", OPTION_LACKING},
    {0},
};

static struct error *run(struct invocation *call);

const struct command record_command = {
    .name = "record",
    .summary = "Sample a command, running processes or the machine into perf.data",
    .usage = "[OPTIONS] [--] COMMAND [ARGUMENTS]\n"
             "[OPTIONS] -p PIDS | -t TIDS | -u USER | -a | -C CPUS [[--] COMMAND]",
    .description = "With -p, -t, -u, -a or -C a command only sets the duration; without one, end with Ctrl-C. "
                   "What follows the command is the command's. sear exits with the command's status.",
    .groups = (const struct option_group[]){{own_options},
                                            {record_options, SETTING(record)},
                                            {record_field_options, RECORDER(sampling)},
                                            {record_piece_options, RECORDER(rotation)},
                                            {debuginfod_options, SETTING(debuginfod)},
                                            {lacking_options},
                                            {0}},
    .stops_at_first_operand = true,
    .run = run,
};

/* Comes before the options, which override it. */
static struct error *configure(struct settings *settings, const struct config *config)
{
    enum {
        CACHE,
        NO_CACHE,
        SKIP,
        MMAP
    };
    static const char *const choices[] = {"cache", "no-cache", "skip", "mmap", NULL};
    int build_ids = CACHE;
    TRY(config_get_choice(config, "record.build-id", choices, &build_ids));
    settings->record.no_build_id_cache = build_ids == NO_CACHE || build_ids == MMAP;
    settings->record.recorder.no_build_ids = build_ids == SKIP;
    settings->record.config = config;
    debuginfod_configure(&settings->debuginfod, config, "record.debuginfod");
    return NULL;
}

static struct error *complete_settings(struct settings *settings)
{
    if (!settings->with_time)
        return error_new("--no-timestamp is not supported: sear orders the records of different CPUs by their times");
    struct recorder_options *recorder = &settings->record.recorder;
    recorder->debuginfod_urls = settings->debuginfod.urls;
    recorder->is_verbose = settings->verbosity > 0;
    if (settings->verbosity > 1)
        open_log_start();
    recorder->sampling.no_mapping_build_ids =
        settings->mapping_build_ids == CHOICE_UNSET ? recorder->no_build_ids : settings->mapping_build_ids == CHOICE_NO;
    return record_pieces_settle(&recorder->rotation, settings->record.quiet);
}

static void settings_free(struct settings *settings)
{
    record_settings_free(&settings->record);
    free(settings->debuginfod.urls);
}

static struct error *run(struct invocation *call)
{
    CLEANUP(settings_free) struct settings settings = {.with_time = true};
    int words_from_separator = count_words_from_separator(call->argc, call->argv);
    TRY(configure(&settings, call->config));
    TRY(options_parse(&record_command, &settings, call));
    TRY(complete_settings(&settings));
    if (call->argc > 0)
        TRY(refuse_event_as_command(call->argv[0]));
    bool command_was_set_apart = words_from_separator > call->argc;
    if (!settings.output && !command_was_set_apart)
        warn_of_late_output_option("record", call->argc, call->argv, console_notifier(settings.record.quiet));

    const char *path = settings.output ? settings.output : "perf.data";
    struct recorder_summary summary;
    TRY(record_run(&settings.record, path, call->argv, &summary));
    AUTO_FREE char *name =
        xasprintf("%s%s", path, settings.record.recorder.rotation.stamps_names ? ".<timestamp>" : "");
    if (summary.reached_size_limit)
        notify_warning(console_notifier(settings.record.quiet), "size limit reached (%" PRIu64 " KB), stopping session",
                       settings.record.recorder.rotation.largest_file / 1024);
    if (!settings.record.quiet)
        record_say_summary(&summary, name);
    call->status = summary.status;
    return NULL;
}
