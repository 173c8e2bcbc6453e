#include "capture/scribe/build_ids.h"

#include "binary/buildid_cache.h"
#include "binary/debuginfod.h"
#include "binary/kernel_modules.h"
#include "binary/running_kernel.h"
#include "perfdata/encode.h"

enum {
    HOST_PID = -1
};

/* False for a module that has no build id. */
static bool identify(struct module *module, struct build_id_entry *entry)
{
    *entry = (struct build_id_entry){module->identity.path, module->identity.build_id, HOST_PID,
                                     module->kind == MODULE_FILE ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL};
    if (module->kind == MODULE_KERNEL) {
        entry->path = "[kernel.kallsyms]";
        entry->id = running_kernel_build_id();
    } else if (module->kind == MODULE_KERNEL_MODULE) {
        AUTO_FREE char *name = xstrndup(module->name + 1, strcspn(module->name + 1, "]"));
        entry->id = kernel_module_build_id(name);
    } else if (module->kind == MODULE_FILE && !entry->id.size) {
        const struct binary *binary = module_binary(module);
        if (binary)
            entry->id = *binary_build_id(binary);
    }
    return entry->id.size > 0 && !module->is_guest;
}

void build_ids_announce(const struct timeline *timeline, size_t *announced, struct output *records)
{
    for (; *announced < timeline_module_count(timeline); ++*announced) {
        struct build_id_entry entry;
        if (identify(timeline_module(timeline, *announced), &entry))
            encode_build_id(records, &entry);
    }
}

static bool is_lost(const char *directory, struct binary_identity identity)
{
    identity.live_pid = 0;
    CLEANUP(elf_file_closep)
    struct elf_file *file = binary_locate_file(&(struct search_options){.buildid_dir = directory}, &identity, NULL);
    return !file;
}

static struct error *keep_downloads(const char *directory, struct binary_identity identity, struct debuginfod *servers)
{
    identity.live_pid = 0;
    const struct search_options search = {.buildid_dir = directory, .debuginfod = servers};
    CLEANUP(binary_closep) struct binary *binary = binary_locate(&search, &identity, NULL);
    if (!binary)
        return NULL;
    TRY(buildid_cache_add_binary(directory, identity.path, binary));
    return buildid_cache_add_debug_file(directory, identity.path, binary, &search);
}

static struct error *keep_copy(const struct build_ids_options *options, struct module *module,
                               struct debuginfod *servers)
{
    const char *directory = options->cache_directory;
    if (module->kind == MODULE_KERNEL && !options->only_lost)
        return buildid_cache_add_kallsyms(directory);
    if (module->kind != MODULE_FILE)
        return NULL;
    const struct binary *binary = module_binary(module);
    if (binary && (!options->only_lost || is_lost(directory, module->identity)))
        TRY(buildid_cache_add_module(directory, &module->identity, binary));
    return debuginfod_is_on(servers) ? keep_downloads(directory, module->identity, servers) : NULL;
}

void build_ids_collect(const struct timeline *timeline, const struct build_ids_options *options,
                       struct recording *recording)
{
    struct debuginfod servers = {0};
    debuginfod_enable(&servers, options->debuginfod_urls, options->notifier);
    CLEANUP(error_freep) struct error *first_failure = NULL;
    for (size_t i = 0; i < timeline_module_count(timeline); i++) {
        struct module *module = timeline_module(timeline, i);
        if (options->was_hit && !options->was_hit(options->context, module))
            continue;
        struct build_id_entry entry;
        if (identify(module, &entry)) {
            entry.path = arena_strdup(&recording->arena, entry.path);
            vec_push(&recording->build_ids, entry);
        }

        struct error *failure = options->cache_directory ? keep_copy(options, module, &servers) : NULL;
        if (!first_failure)
            first_failure = failure;
        else if (failure)
            error_free(failure);
    }
    if (first_failure)
        notify_warning(options->notifier, "the build-id cache lacks some of the binaries that ran: %s",
                       first_failure->message);
}
