
#include "base/disarmed.h"
#include "base/intern.h"
#include "base/text.h"
#include "binary/buildid_cache.h"
#include "binary/buildid_entries.h"
#include "binary/fingerprint.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/debuginfod_option.h"
#include "cli/input.h"
#include "cli/pager.h"
#include "profile/needed_modules.h"

struct cache_settings {
    const char *add, *remove, *purge, *update;
    bool list, purge_all;
    int verbosity;
    struct input_settings missing;
    struct debuginfod_settings debuginfod;
};

#define AT(member) offsetof(struct cache_settings, member)

static const struct option_spec cache_options[] = {
    {'a', "add", OPTION_STRING, AT(add), "FILES", "add these binaries, with their debug files"},
    {'r', "remove", OPTION_STRING, AT(remove), "FILES", "remove the entries with these binaries' build ids"},
    {'p', "purge", OPTION_STRING, AT(purge), "FILES", "remove every version that was cached under these paths"},
    {'P', "purge-all", OPTION_FLAG, AT(purge_all), NULL, "remove everything"},
    {'u', "update", OPTION_STRING, AT(update), "FILES", "replace the entries with these binaries' build ids"},
    {'l', "list", OPTION_FLAG, AT(list), NULL, "list the cached binaries"},
    {'M', "missing", OPTION_STRING, AT(missing.profile.input.path), "FILE",
     "list what this recording names and the cache lacks"},
    {'f', "force", OPTION_FLAG, AT(missing.profile.input.force), NULL, "read a recording that belongs to another user"},
    {'v', "verbose", OPTION_COUNT, AT(verbosity), NULL, "tell of each change"},
    {'k', "kcore", OPTION_LACKING, .value = "FILE"},
    {0, "target-ns", OPTION_LACKING, .value = "PID", .help = "Name the file as /proc/PID/root/PATH."},
    {0},
};

struct job {
    const struct cache_settings *settings;
    const char *directory;
    struct search_options search;
};

static void tell(const struct job *job, const char *verb, const struct build_id *id, const char *path)
{
    char text[BUILD_ID_TEXT_SIZE];
    if (job->settings->verbosity)
        console_say("%s %s %s", verb, build_id_format(id, text), path);
}

static struct error *open_identified(const char *path, struct binary **binary)
{
    TRY(binary_open(path, binary));
    if (!binary_build_id(*binary)->size)
        return error_hint(error_new("'%s' has no build id", path), "Link it with -Wl,--build-id.");
    return NULL;
}

/* Removes the entries with that id, or under that path, or with neither all of them. */
static struct error *remove_entries(const struct job *job, const struct build_id *id, const char *path, size_t *count)
{
    CLEANUP(buildid_entries_free) struct buildid_entries entries = {0};
    buildid_entries_read(&entries, job->directory);
    vec_foreach (entry, &entries.list) {
        if ((id && !build_id_equals(id, &entry->id)) || (path && !text_equals(path, entry->path)))
            continue;
        TRY(buildid_entry_remove(job->directory, entry));
        tell(job, "removed", &entry->id, entry->path);
        ++*count;
    }
    return NULL;
}

/* Entries are kept under real paths. A file that is gone, perhaps with its folder, may still be purged. */
static char *real_path_of(const char *path)
{
    char *real = realpath(path, NULL);
    if (real || path[0] == '/' || path[0] == '[')
        return real ? real : xstrdup(path);
    AUTO_FREE char *folder = xasprintf("%.*s.", (int)(text_base_name(path) - path), path);
    AUTO_FREE char *real_folder = realpath(folder, NULL);
    return real_folder ? xasprintf("%s/%s", real_folder, text_base_name(path)) : xstrdup(path);
}

static struct error *add_or_update(const struct job *job, const char *path, bool replaces)
{
    CLEANUP(binary_closep) struct binary *binary = NULL;
    TRY(open_identified(path, &binary));
    if (replaces)
        TRY(remove_entries(job, binary_build_id(binary), NULL, &(size_t){0}));
    AUTO_FREE char *real = real_path_of(path);
    TRY(buildid_cache_add_binary(job->directory, real, binary));
    TRY(buildid_cache_add_debug_file(job->directory, real, binary, &job->search));
    tell(job, "added", binary_build_id(binary), real);
    return NULL;
}

static struct error *add_file(const struct job *job, const char *path)
{
    return add_or_update(job, path, false);
}

static struct error *update_file(const struct job *job, const char *path)
{
    return add_or_update(job, path, true);
}

static struct error *remove_or_say(const struct job *job, const struct build_id *id, const char *path, const char *name)
{
    size_t count = 0;
    TRY(remove_entries(job, id, path, &count));
    if (!count)
        console_say("'%s' is not in the cache", name);
    return NULL;
}

static struct error *remove_file(const struct job *job, const char *path)
{
    CLEANUP(binary_closep) struct binary *binary = NULL;
    TRY(error_hint(open_identified(path, &binary), "--purge removes by path alone."));
    return remove_or_say(job, binary_build_id(binary), NULL, path);
}

static struct error *purge_file(const struct job *job, const char *path)
{
    AUTO_FREE char *real = real_path_of(path);
    return remove_or_say(job, NULL, real, path);
}

static struct error *purge_all(const struct job *job)
{
    TRY(remove_entries(job, NULL, NULL, &(size_t){0}));
    return fingerprint_purge_cache(job->directory);
}

/* One file's failure does not hold up the others. */
static void for_each_file(const struct job *job, const char *files,
                          struct error *(*work)(const struct job *job, const char *path), int *status)
{
    AUTO_FREE char *copy = files ? xstrdup(files) : NULL;
    for (char *rest = copy; rest;) {
        CLEANUP(error_freep) struct error *error = work(job, strsep(&rest, ","));
        if (error) {
            console_error(error);
            *status = EXIT_FAILURE;
        }
    }
}

static void write_entry(const struct build_id *id, const char *path, struct output *out)
{
    char text[BUILD_ID_TEXT_SIZE];
    output_printf(out, "%s ", build_id_format(id, text));
    output_disarmed(out, path);
    output_char(out, '\n');
}

static struct error *write_missing(struct input_settings *input, const struct buildid_entries *entries,
                                   struct output *out)
{
    CLEANUP(profile_closep) struct profile *profile = NULL;
    input->trace.is_wanted = CHOICE_NO;
    TRY(input_open(input, false, &profile));
    AUTO_VEC module_list modules = {0};
    TRY(profile_needed_modules(profile, &modules));
    console_end_progress();
    AUTO_VEC VEC(struct build_id_entry) wanted = {0};
    vec_foreach (entry, &profile_recording(profile)->build_ids)
        vec_push(&wanted, *entry);
    vec_foreach (module, &modules)
        vec_push(&wanted, (struct build_id_entry){(*module)->identity.path, (*module)->identity.build_id});

    CLEANUP(intern_free) struct intern_table seen = {0};
    vec_foreach (entry, &wanted)
        if (intern_is_new(&seen, entry->id.bytes, BUILD_ID_MAX) && entry->id.size &&
            !buildid_entries_find(entries, &entry->id))
            write_entry(&entry->id, entry->path, out);
    return NULL;
}

static struct error *print_lists(struct cache_settings *settings, const char *directory)
{
    CLEANUP(output_free) struct output out = console_output();
    CLEANUP(buildid_entries_free) struct buildid_entries entries = {0};
    buildid_entries_read(&entries, directory);
    if (settings->list || settings->missing.profile.input.path)
        pager_start(&out);
    if (settings->list)
        vec_foreach (entry, &entries.list)
            write_entry(&entry->id, entry->path, &out);
    if (settings->missing.profile.input.path)
        TRY(write_missing(&settings->missing, &entries, &out));
    return output_flush(&out);
}

static void settings_free(struct cache_settings *settings)
{
    free(settings->debuginfod.urls);
}

static struct error *run_buildid_cache(struct invocation *call)
{
    CLEANUP(settings_free) struct cache_settings settings = {0};
    debuginfod_configure(&settings.debuginfod, call->config, "buildid-cache.debuginfod");
    TRY(options_parse(&buildid_cache_command, &settings, call));
    TRY(options_limit_operands(call, 0, "Separate several files by commas."));
    if (!settings.add && !settings.remove && !settings.purge && !settings.purge_all && !settings.update &&
        !settings.list && !settings.missing.profile.input.path)
        return error_hint(error_new("sear buildid-cache needs something to do"),
                          "'sear buildid-cache --help' lists the options.");
    AUTO_FREE char *directory = NULL;
    TRY(buildid_cache_require_root(&directory));
    struct debuginfod servers = {0};
    debuginfod_enable(&servers, settings.debuginfod.urls, console_notifier(false));
    struct job job = {&settings, directory, {.debuginfod = &servers, .notifier = console_notifier(false)}};
    for_each_file(&job, settings.add, add_file, &call->status);
    for_each_file(&job, settings.remove, remove_file, &call->status);
    for_each_file(&job, settings.purge, purge_file, &call->status);
    if (settings.purge_all)
        TRY(purge_all(&job));
    for_each_file(&job, settings.update, update_file, &call->status);
    return print_lists(&settings, directory);
}

const struct command buildid_cache_command = {
    .name = "buildid-cache",
    .summary = "Manage the copies of binaries that recordings are named from",
    .usage = "[OPTIONS]",
    .description = "The cache is ~/.debug, or what 'sear --buildid-dir DIR' names, and perf shares it. "
                   "FILES are separated by commas.",
    .groups = (const struct option_group[]){{cache_options, 0}, {debuginfod_options, AT(debuginfod)}, {0}},
    .run = run_buildid_cache,
};
