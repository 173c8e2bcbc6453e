#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "cli/input_spool.h"
#include "cli/truncation_guard.h"
#include "perfdata/source.h"
#include "view/inject/inject.h"

struct inject_settings {
    struct inject_options inject;
    bool build_ids, all_build_ids, mmap2_build_ids, all_mmap2_build_ids;
    const char *known_build_ids;
    struct trace_choice trace;
    int verbosity;
};

#define AT(member) offsetof(struct inject_settings, member)

static const struct option_spec inject_options[] = {
    {'i', "input", OPTION_STRING, AT(inject.profile.input.path), "FILE",
     "the recording to read (default: standard input)"},
    {'o', "output", OPTION_STRING, AT(inject.output), "FILE", "the recording to write (default: standard output)"},
    {'f', "force", OPTION_FLAG, AT(inject.profile.input.force), NULL, "accept a recording that another user owns"},
    {'b', "build-ids", OPTION_FLAG, AT(build_ids), NULL, "add the build ids of the binaries that were hit"},
    {0, "buildid-all", OPTION_FLAG, AT(all_build_ids), NULL, "add those of all binaries that were mapped"},
    {'B', "mmap2-buildids", OPTION_FLAG, AT(mmap2_build_ids), NULL,
     "put build ids into the mappings of the binaries that were hit, and drop the others"},
    {0, "mmap2-buildid-all", OPTION_FLAG, AT(all_mmap2_build_ids), NULL, "put build ids into all mappings"},
    {0, "known-build-ids", OPTION_STRING, AT(known_build_ids), "'ID PATH,...'",
     "use these ids for these paths; file://NAME reads a list"},
    {'j', "jit", OPTION_FLAG, AT(inject.jit), NULL,
     "turn the functions of jitdump files into ELF files, and map those"},
    {0, "unwind", OPTION_FLAG, AT(inject.unwind), NULL, "replace each stack copy by its call chain", OPTION_OWN},
    {0, "strip", OPTION_FLAG, AT(inject.profile.trace.strips), NULL,
     "with --itrace, keep no other samples than the trace's"},
    {'k', "vmlinux", OPTION_STRING, AT(inject.profile.search.vmlinux), "FILE", "the image of the recorded kernel"},
    {0, "ignore-vmlinux", OPTION_FLAG, AT(inject.profile.search.ignore_vmlinux), NULL, "use no kernel image"},
    {0, "kallsyms", OPTION_STRING, AT(inject.profile.search.kallsyms), "FILE", "the recorded kernel's /proc/kallsyms"},
    {0, "symfs", OPTION_STRING, AT(inject.profile.search.symfs), "DIR", "find the binaries under this root",
     OPTION_OWN},
    {'v', "verbose", OPTION_COUNT, AT(verbosity), NULL, "tell of each build id and jitdump"},
    {'s', "sched-stat", OPTION_LACKING},
    {0, "guest-data", OPTION_LACKING, 0, "OPTIONS", NULL, OPTION_VALUE_ATTACHED},
    {0, "guestmount", OPTION_LACKING, 0, "DIR"},
    {0, "vm-time-correlation", OPTION_LACKING, 0, "OPTIONS", NULL, OPTION_VALUE_ATTACHED},
    {0},
};

static struct error *choose_identities(const struct inject_settings *settings, struct identity_options *identities)
{
    /* Of several, the last in this order counts. */
    const bool given[] = {settings->build_ids, settings->all_build_ids, settings->mmap2_build_ids,
                          settings->all_mmap2_build_ids};
    for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
        if (given[i]) {
            identities->scope = i % 2 ? IDENTIFY_ALL : IDENTIFY_HIT;
            identities->in_mappings = i >= 2;
        }
    }
    if (!settings->known_build_ids)
        return NULL;
    if (identities->scope == IDENTIFY_NONE)
        console_say("--known-build-ids has no effect without -b, -B, --buildid-all or --mmap2-buildid-all");
    return error_wrap(known_ids_parse(&identities->known, settings->known_build_ids), "--known-build-ids");
}

static struct error *choose_trace(struct inject_settings *settings)
{
    struct trace_options *trace = &settings->inject.profile.trace;
    if (settings->trace.is_wanted != CHOICE_YES)
        return trace->strips ? error_new("--strip needs --itrace") : NULL;
    trace->is_for_copy = true;
    TRY(trace_choice_settle(&settings->trace, trace));
    if (trace->logs_to_output && text_equals(settings->inject.output, "-"))
        return error_hint(error_new("the decoder's log and the recording cannot both go to standard output"),
                          "Name the recording with -o FILE.");
    return NULL;
}

/* A binary with no build id is refused if it is newer than its recording, so a copy must not look younger. */
static void keep_age(const char *path, uint64_t last_write)
{
    const uint64_t second = 1000000000;
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {(time_t)(last_write / second), (long)(last_write % second)}};
    if (last_write && source_last_write(path))
        utimensat(AT_FDCWD, path, times, 0);
}

/* An input that -o names becomes its .old. One that already is the output's .old must not be renamed over. */
static struct error *protect_input(struct inject_options *options)
{
    const char *path = options->profile.input.path;
    struct stat input, other;
    if ((text_equals(path, "-") ? fstat(STDIN_FILENO, &input) : stat(path, &input)) != 0)
        return NULL;
    if (text_equals(options->output, "-")) {
        if (fstat(STDOUT_FILENO, &other) == 0 && is_same_regular_file(&input, &other))
            return error_hint(error_new("standard output is the input file"), "Name the output with -o FILE.");
        return NULL;
    }
    AUTO_FREE char *target = realpath(options->output, NULL);
    AUTO_FREE char *old = xasprintf("%s.old", target ? target : options->output);
    options->drop_old = lstat(old, &other) == 0 && is_same_regular_file(&input, &other);
    return NULL;
}

static struct error *make_rereadable(struct reader_options *input)
{
    struct stat status;
    if (stat(input->path, &status) == 0 && S_ISFIFO(status.st_mode)) {
        AUTO_CLOSE int fd = open(input->path, O_RDONLY | O_CLOEXEC);
        if (fd < 0 || dup2(fd, STDIN_FILENO) < 0)
            return error_system(errno, "cannot open '%s'", input->path);
        input->path = "-";
    }
    return text_equals(input->path, "-") ? input_spool() : NULL;
}

static void settings_free(struct inject_settings *settings)
{
    known_ids_free(&settings->inject.identities.known);
}

static struct error *run_inject(struct invocation *call)
{
    CLEANUP(settings_free) struct inject_settings settings = {.inject = {.profile.input.path = "-", .output = "-"}};
    struct inject_options *options = &settings.inject;
    TRY(options_parse(&inject_command, &settings, call));
    TRY(options_limit_operands(call, 0, "Name the recordings with -i and -o."));
    options->profile.input.notifier = options->profile.search.notifier = console_notifier(false);
    options->details = settings.verbosity ? console_notifier(false) : NULL;
    TRY(choose_identities(&settings, &options->identities));
    TRY(choose_trace(&settings));
    options->profile.input.on_mapped = guard_recording;
    TRY(input_check_search(&options->profile.search));
    options->profile.search.recorded_by = source_last_write(options->profile.input.path);
    TRY(protect_input(options));
    if (inject_reads_twice(options))
        TRY(make_rereadable(&options->profile.input));
    signal(SIGXFSZ, SIG_IGN);
    struct error *error = inject(options);
    console_end_progress();
    if (!error)
        keep_age(options->output, options->profile.search.recorded_by);
    return error;
}

const struct command inject_command = {
    .name = "inject",
    .summary = "Copy or repair a recording, adding build ids, JIT code, call chains or a trace's samples",
    .usage = "[OPTIONS]",
    .groups = (const struct option_group[]){{inject_options, 0}, {trace_choice_options, AT(trace)}, {0}},
    .run = run_inject,
};
