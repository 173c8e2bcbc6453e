#include <errno.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/output.h"
#include "base/shell.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "binary/buildid_cache.h"
#include "binary/buildid_entries.h"
#include "binary/fingerprint.h"
#include "binary/running_kernel.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "profile/needed_modules.h"
#include "runtime/jit_files.h"

static const struct option_spec archive_options[] = {
    {'f', "force", OPTION_FLAG, offsetof(struct input_settings, profile.input.force), NULL,
     "read a recording that belongs to another user"},
    {0, "all", OPTION_LACKING, .help = "Copy the recording along with the archive."},
    {0, "unpack", OPTION_LACKING, .help = "Unpack it with: mkdir -p ~/.debug && tar xf ARCHIVE -C ~/.debug"},
    {0},
};

/* A recording made with -N, or by another tool, has left nothing in the cache. Gives the module's id. */
static struct error *fill_cache(const char *cache, struct module *module, struct build_id *id)
{
    *id = module->identity.build_id;
    if (module->kind == MODULE_KERNEL) {
        struct build_id running = running_kernel_build_id();
        return id->size && build_id_equals(id, &running) ? buildid_cache_add_kallsyms(cache) : NULL;
    }
    struct binary *binary = module_binary(module);
    if (!binary)
        return NULL;
    *id = *binary_build_id(binary);
    TRY(buildid_cache_add_module(cache, &module->identity, binary));
    return buildid_cache_add_debug_file(cache, module->identity.path, binary, module->search);
}

static void list_entry(const struct buildid_entry *entry, struct output *members)
{
    output_bytes(members, entry->link, strlen(entry->link) + 1);
    output_bytes(members, entry->folder, strlen(entry->folder) + 1);
}

/* The names for tar, each ended by a zero byte. */
static struct error *list_members(const char *cache, const struct recording *recording, const module_list *modules,
                                  struct output *members)
{
    AUTO_FREE struct build_id *ids = xcalloc(modules->count, sizeof *ids);
    for (size_t i = 0; i < modules->count; i++)
        TRY(fill_cache(cache, modules->items[i], &ids[i]));
    CLEANUP(buildid_entries_free) struct buildid_entries entries = {0};
    buildid_entries_read(&entries, cache);
    CLEANUP(map_free) struct map listed = {0};
    for (size_t i = 0; i < modules->count; i++) {
        const struct buildid_entry *entry = buildid_entries_find(&entries, &ids[i]);
        AUTO_FREE char *copy = fingerprint_cached_path(cache, &modules->items[i]->identity);
        if (copy && access(copy, F_OK) == 0) {
            const char *member = copy + strlen(cache) + 1;
            output_bytes(members, member, strlen(member) + 1);
        } else if (!entry) {
            console_say("the archive lacks %s: %s", modules->items[i]->path,
                        ids[i].size ? "this machine has no file with its build id" : "it has no build id");
        } else if (!map_get(&listed, (uintptr_t)entry).number) {
            map_set_number(&listed, (uintptr_t)entry, true);
            list_entry(entry, members);
        }
    }
    vec_foreach (file, &recording->build_ids) {
        const struct buildid_entry *entry =
            jit_is_copy_name(file->path) ? buildid_entries_find(&entries, &file->id) : NULL;
        if (entry)
            list_entry(entry, members);
    }
    return NULL;
}

static struct error *pack_once(const char *cache, const struct output *members, const char *path, int *tar_status)
{
    AUTO_CLOSE int list = memfd_create("members", MFD_CLOEXEC);
    if (list < 0 || file_write_all(list, members->data, members->size) || lseek(list, 0, SEEK_SET) != 0)
        return error_system(errno, "cannot list the archive's members");
    CLEANUP(new_file_discard) struct new_file archive = {0};
    TRY(new_file_open(&archive, path, 0600));
    const char *const argv[] = {"tar", "-cjf", "-", "-C", cache, "--null", "-T", "-", NULL};
    struct subprocess tar = {argv, list, archive.fd, .status = tar_status};
    TRY(error_hint(error_wrap(subprocess_run(&tar), "cannot write '%s'", path),
                   "An archive needs room on the disk, and the programs tar and bzip2."));
    return new_file_commit(&archive);
}

/* To tar, a file has changed even when another recording only links it into a cache. */
static struct error *pack(const char *cache, const struct output *members, const char *path)
{
    enum {
        TAR_SAW_A_CHANGE = 1,
        MOST_ATTEMPTS = 3
    };
    for (int attempt = 1;; attempt++) {
        int status = 0;
        struct error *error = pack_once(cache, members, path, &status);
        if (status != TAR_SAW_A_CHANGE || attempt == MOST_ATTEMPTS)
            return error;
        error_free(error);
    }
}

static struct error *run_archive(struct invocation *call)
{
    struct input_settings input = {0};
    TRY(options_parse(&archive_command, &input, call));
    if (call->argc > 1 || (call->argc && text_equals(call->argv[0], "-")))
        return error_new("sear archive takes the name of one recording");
    input.profile.input.path = call->argc ? call->argv[0] : "perf.data";
    AUTO_FREE char *cache = NULL;
    TRY(buildid_cache_require_root(&cache));

    CLEANUP(profile_closep) struct profile *profile = NULL;
    input.trace.is_wanted = CHOICE_NO;
    TRY(input_open(&input, false, &profile));
    AUTO_VEC module_list modules = {0};
    TRY(profile_needed_modules(profile, &modules));
    CLEANUP(output_free) struct output members = {0};
    TRY(list_members(cache, profile_recording(profile), &modules, &members));
    if (!members.size)
        return error_new("there is nothing to archive: no file that '%s' needs is here", input.profile.input.path);

    AUTO_FREE char *path = xasprintf("%s.tar.bz2", input.profile.input.path);
    TRY(pack(cache, &members, path));
    console_end_progress();
    CLEANUP(output_free) struct output out = console_output();
    output_printf(&out, "Wrote %s. Where the recording is to be read, run:\n\n  mkdir -p ~/.debug && tar xf ", path);
    output_shell_word(&out, text_base_name(path));
    output_text(&out, " -C ~/.debug\n");
    return output_flush(&out);
}

const struct command archive_command = {
    .name = "archive",
    .summary = "Pack the binaries that a recording needs on another machine",
    .usage = "[FILE]",
    .description = "Writes FILE.tar.bz2 with every binary that has a frame in a stack, its debug file, and the "
                   "kernel's symbols. FILE is perf.data by default.",
    .groups = (const struct option_group[]){{archive_options, 0}, {0}},
    .operand = {.value = "FILE"},
    .run = run_archive,
};
