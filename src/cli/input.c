#include "cli/input.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/output_file.h"
#include "cli/truncation_guard.h"
#include "perfdata/source.h"
#include "view/flame/import/input.h"

struct error *input_add_path(struct input_settings *settings, const char *path)
{
    if (settings->path_count == MAX_INPUTS)
        return error_hint(error_new("there are more than %d inputs", MAX_INPUTS),
                          "Add them up in steps with 'sear export --to pprof'.");
    settings->profile.input.path = settings->paths[settings->path_count++] = path;
    return NULL;
}

static struct error *parse_path(void *settings, const struct option_use *use)
{
    return input_add_path(settings, use->value);
}

#define FIELD(member) offsetof(struct input_settings, member)

const struct option_spec input_options[] = {
    {'i', "input", OPTION_CUSTOM, 0, "FILE", "the recording to read (default: perf.data; - is standard input)",
     .parse = parse_path},
    {'f', "force", OPTION_FLAG, FIELD(profile.input.force), NULL, "read a file that belongs to another user"},
    {'k', "vmlinux", OPTION_STRING, FIELD(profile.search.vmlinux), "FILE", "take the kernel's names from this image"},
    {0, "ignore-vmlinux", OPTION_FLAG, FIELD(profile.search.ignore_vmlinux), NULL, "look for no kernel image"},
    {0, "kallsyms", OPTION_STRING, FIELD(profile.search.kallsyms), "FILE",
     "take the kernel's names from this copy of /proc/kallsyms"},
    {0, "symfs", OPTION_STRING, FIELD(profile.search.symfs), "DIR", "look for binaries under this root"},
    {0, "demangle", OPTION_SWITCH, FIELD(demangle), NULL, "demangle C++, Rust and D names (default: yes)"},
    {0, "python-dispatch", OPTION_FLAG, FIELD(keeps_python_dispatch), NULL,
     "keep the interpreter's own frames between Python's", OPTION_OWN},
    {0},
};

const struct option_spec no_python_options[] = {
    {0, "no-python", OPTION_FLAG, FIELD(hides_python), NULL, "leave Python's frames out of the stacks", OPTION_OWN},
    {0},
};

enum python_view input_python_view(const struct input_settings *settings)
{
    return settings->hides_python            ? PYTHON_HIDDEN
           : settings->keeps_python_dispatch ? PYTHON_AS_RECORDED
                                             : PYTHON_FOLDED;
}

const char *input_path(const struct input_settings *settings)
{
    if (settings->profile.input.path)
        return settings->profile.input.path;
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) ? "-" : "perf.data";
}

struct reader_options input_reader_options(const struct input_settings *settings, bool quiet)
{
    struct reader_options options = settings->profile.input;
    options.path = input_path(settings);
    options.notifier = console_notifier(quiet);
    options.on_mapped = guard_recording;
    return options;
}

struct input_paths input_paths(struct input_settings *settings)
{
    if (!settings->path_count)
        settings->paths[0] = input_path(settings);
    return (struct input_paths){settings->paths, max_u64(settings->path_count, 1)};
}

struct error *input_check_search(const struct search_options *search)
{
    if (search->vmlinux && access(search->vmlinux, R_OK) != 0)
        return error_system(errno, "cannot read --vmlinux '%s'", search->vmlinux);
    if (search->kallsyms && access(search->kallsyms, R_OK) != 0)
        return error_system(errno, "cannot read --kallsyms '%s'", search->kallsyms);
    if (search->symfs && access(search->symfs, X_OK) != 0)
        notify_warning(search->notifier, "cannot look in --symfs '%s': %s", search->symfs, strerror(errno));
    return NULL;
}

const char *input_advice_on_pipe(const char *path)
{
    return text_equals(path, "-") && is_plain_recording("perf.data")
               ? "A pipe on standard input is read in place of perf.data; -i perf.data reads the file."
               : NULL;
}

struct error *input_explain_pipe(struct error *error, const char *path)
{
    if (!error || !input_advice_on_pipe(path))
        return error;
    AUTO_FREE char *earlier = TAKE(error->hint);
    return error_hint(error, "%s%s%s", earlier ? earlier : "", earlier ? "\n" : "", input_advice_on_pipe(path));
}

static bool is_pprof_file(const char *path)
{
    if (!source_last_write(path))
        return false;
    CLEANUP(flame_input_close) struct flame_input input = {0};
    error_free(flame_input_open(&input, path));
    return input.is_pprof;
}

struct error *input_open(struct input_settings *settings, bool quiet, struct profile **out)
{
    struct profile_options *options = &settings->profile;
    options->input = input_reader_options(settings, quiet);
    options->search.notifier = options->input.notifier;
    if (settings->path_count > 1)
        notify_warning(options->input.notifier,
                       "reading only the last -i, '%s'; 'sear flame' and 'sear export' add up several inputs, and "
                       "'sear diff' compares them",
                       options->input.path);
    options->search.keep_mangled = settings->demangle == CHOICE_NO;
    options->python = input_python_view(settings);
    options->search.recorded_by = source_last_write(options->input.path);
    TRY(input_check_search(&options->search));
    TRY(trace_choice_settle(&settings->trace, &options->trace));
    options->search.debuginfod = &settings->servers;
    debuginfod_enable(&settings->servers, DEBUGINFOD_SYSTEM, options->search.notifier);
    struct error *error = profile_open(options, out);
    if (error && is_pprof_file(options->input.path))
        return error_hint(error, "It is a pprof file, which holds only summed stacks. Draw it with 'sear flame -i', "
                                 "or print them with 'sear export --to folded -i'.");
    return input_explain_pipe(error, options->input.path);
}
