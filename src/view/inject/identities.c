#include "view/inject/identities.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "binary/kernel_modules.h"
#include "binary/running_kernel.h"
#include "perfdata/encode.h"
#include "perfdata/format.h"
#include "timeline/jit_marker.h"

#define KERNEL_PATH "[kernel.kallsyms]"

struct hits {
    VEC(bool) by_module;
    char keep_cache_lines_apart[64];
};

struct mapped_identity {
    struct build_id id;
    bool is_wanted;
};

struct identities {
    const struct identity_options *options;
    build_id_list entries;
    struct intern_table keys, paths, overridden;
    VEC(struct mapped_identity) files; /* numbered as the keys are */
    unsigned workers;
    struct hits hits[];
};

struct identities *identities_new(const struct identity_options *options, unsigned workers)
{
    struct identities *identities = xcalloc(1, sizeof *identities + workers * sizeof(struct hits));
    identities->options = options;
    identities->workers = workers;
    return identities;
}

void identities_free(struct identities *identities)
{
    if (!identities)
        return;
    for (unsigned i = 0; i < identities->workers; i++)
        vec_free(&identities->hits[i].by_module);
    vec_free(&identities->entries);
    vec_free(&identities->files);
    intern_free(&identities->keys);
    intern_free(&identities->paths);
    intern_free(&identities->overridden);
    free(identities);
}

static void note_frame(struct hits *hits, const struct frame *frame)
{
    if (!frame || !frame->module)
        return;
    if (frame->module->index >= hits->by_module.count)
        vec_resize(&hits->by_module, (size_t)frame->module->index + 1);
    hits->by_module.items[frame->module->index] = true;
}

void identities_note(struct identities *identities, unsigned worker, const struct sample *sample)
{
    if (identities->options->scope != IDENTIFY_HIT)
        return;
    struct hits *hits = &identities->hits[worker];
    note_frame(hits, sample->leaf);
    for (uint32_t i = 0; i < sample->depth; i++)
        note_frame(hits, sample->stack[i]);
    for (size_t i = 0; i < sample->fields.branch_count; i++) {
        note_frame(hits, sample_frame_at(sample, sample->fields.branches[i * BRANCH_WORDS]));
        note_frame(hits, sample_frame_at(sample, sample->fields.branches[i * BRANCH_WORDS + 1]));
    }
    if (sample->fields.addr)
        note_frame(hits, sample_frame_at(sample, sample->fields.addr));
}

static bool was_hit(const struct identities *identities, const struct module *module)
{
    for (const struct hits *hits = identities->hits; hits < identities->hits + identities->workers; hits++)
        if (module->index < hits->by_module.count && hits->by_module.items[module->index])
            return true;
    return false;
}

static struct build_id kernel_id(const struct profile *profile, const struct search_options *search)
{
    struct build_id id = timeline_kernel(profile_timeline(profile))->build_id;
    if (id.size)
        return id;
    CLEANUP(binary_closep) struct binary *image = NULL;
    if (search->vmlinux && !search->ignore_vmlinux)
        error_free(binary_open(search->vmlinux, &image));
    if (image)
        return *binary_build_id(image);
    return running_kernel_has_release(profile_recording(profile)->os_release) ? running_kernel_build_id() : id;
}

static struct build_id find_id(const struct profile *profile, const struct search_options *search,
                               struct module *module)
{
    if (module->kind == MODULE_KERNEL)
        return kernel_id(profile, search);
    if (module->identity.build_id.size)
        return module->identity.build_id;
    if (module->kind == MODULE_KERNEL_MODULE) {
        if (!running_kernel_has_release(profile_recording(profile)->os_release) || module->name[0] != '[')
            return (struct build_id){0};
        AUTO_FREE char *name = xstrndup(module->name + 1, strcspn(module->name + 1, "]"));
        return kernel_module_build_id(name);
    }
    const struct binary *binary = module_binary(module);
    return binary ? *binary_build_id(binary) : (struct build_id){0};
}

/* One path may stand for several files in turn. */
static char *file_key(const char *path, uint64_t inode)
{
    return xasprintf("%" PRIu64 " %s", inode, path);
}

static void remember_file(struct identities *identities, const char *path, uint64_t inode, struct mapped_identity file)
{
    AUTO_FREE char *key = file_key(path, inode);
    uint32_t number = intern(&identities->keys, key, strlen(key));
    if (number == identities->files.count)
        vec_push(&identities->files, file);
    else if (file.is_wanted)
        identities->files.items[number] = file;
}

static void add_entry(struct identities *identities, struct build_id_entry entry, const struct notifier *details)
{
    char text[BUILD_ID_TEXT_SIZE];
    notify_warning(details, "build id %s for %s", build_id_format(&entry.id, text), entry.path);
    entry.path = intern_string(&identities->paths, entry.path);
    if (!identities->options->in_mappings)
        vec_push(&identities->entries, entry);
}

void identities_settle(struct identities *identities, const struct profile *profile,
                       const struct search_options *search, const struct notifier *details)
{
    const struct timeline *timeline = profile_timeline(profile);
    /* A hardware trace has hits that are no samples. */
    bool wants_all = identities->options->scope == IDENTIFY_ALL || profile_totals(profile)->records[RECORD_AUXTRACE];
    for (size_t i = 0; i < timeline_module_count(timeline); i++) {
        struct module *module = timeline_module(timeline, i);
        bool is_kernel = module->kind == MODULE_KERNEL || module->kind == MODULE_KERNEL_MODULE;
        const char *path = module->kind == MODULE_KERNEL ? KERNEL_PATH : module->identity.path;
        if (module->is_guest || !path || (!is_kernel && module->kind != MODULE_FILE))
            continue;
        struct mapped_identity file = {.is_wanted = wants_all || was_hit(identities, module)};
        const struct build_id *known = known_ids_find(&identities->options->known, path);
        if (file.is_wanted)
            file.id = known ? *known : find_id(profile, search, module);
        if (file.is_wanted && known)
            intern_string(&identities->overridden, path);
        remember_file(identities, path, module->identity.inode, file);
        uint8_t cpumode = is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
        if (file.id.size)
            add_entry(identities, (struct build_id_entry){path, file.id, HOST_PID, cpumode}, details);
    }
}

const build_id_list *identities_entries(const struct identities *identities)
{
    return &identities->entries;
}

bool identities_override(const struct identities *identities, const char *path)
{
    return intern_find(&identities->overridden, path, strlen(path)) != INTERN_ABSENT;
}

bool identities_rewrite(const struct identities *identities, const struct event *event, const struct record *record,
                        const struct mmap_record *mmap, struct output *out)
{
    if (!identities->options->in_mappings || event->layout.trailer_size > record->size)
        return false;
    AUTO_FREE char *key = file_key(text_starts_with(mmap->path, KERNEL_PATH) ? KERNEL_PATH : mmap->path, mmap->inode);
    uint32_t number = intern_find(&identities->keys, key, strlen(key));
    if (number == INTERN_ABSENT)
        return false;
    const struct mapped_identity *file = &identities->files.items[number];
    /* The mapping of a jitdump is never hit, and is how a reader finds that file. */
    if (!file->is_wanted)
        return mmap->cpumode == PERF_RECORD_MISC_USER && !jitdump_is_marker(mmap->path, NULL);
    if (!file->id.size || (mmap->build_id.size && !identities_override(identities, mmap->path)))
        return false;

    struct mmap_record identified = *mmap;
    identified.is_mmap2 = true;
    identified.build_id = file->id;
    size_t start = out->size;
    encode_mmap(out, &identified, &(struct trailer){.attr = &(struct perf_event_attr){0}});
    output_bytes(out, record->bytes + record->size - event->layout.trailer_size, event->layout.trailer_size);
    encode_set_size(out, start);
    return true;
}
