#include "view/buildid_list.h"

#include <inttypes.h>

#include "base/disarmed.h"
#include "binary/kernel_modules.h"
#include "binary/running_kernel.h"
#include "perfdata/features.h"

struct listed_file {
    const char *path;
    struct build_id id;
};

typedef VEC(struct listed_file) file_list;

struct hits {
    struct map modules; /* each is its own key */
    char keep_cache_lines_apart[64];
};

static void note_hit(void *context, unsigned worker, const struct sample *sample)
{
    struct map *modules = &((struct hits *)context)[worker].modules;
    const struct module *module = sample->leaf->module;
    if (module && !map_get(modules, (uintptr_t)module).pointer)
        map_set_pointer(modules, (uintptr_t)module, module);
}

/* A pipe may bring a file's build id after its mapping. */
static struct listed_file file_of_module(const struct recording *recording, const struct module *module)
{
    struct listed_file file = {module->identity.path, module->identity.build_id};
    vec_foreach (entry, &recording->build_ids)
        if (!file.id.size && text_equals(entry->path, file.path))
            file.id = entry->id;
    return file;
}

static struct error *collect_hit_files(struct profile *profile, file_list *files)
{
    AUTO_FREE struct hits *hits = xcalloc(profile_workers(profile), sizeof *hits);
    struct error *error = profile_walk(profile, &(struct selection){0}, note_hit, hits);
    for (unsigned i = 0; i < profile_workers(profile); i++) {
        map_foreach (entry, &hits[i].modules)
            vec_push(files, file_of_module(profile_recording(profile), entry->value.pointer));
        map_free(&hits[i].modules);
    }
    return error;
}

static int compare_files(const void *first, const void *second)
{
    const struct listed_file *a = first, *b = second;
    int by_path = strcmp(a->path, b->path);
    return by_path ? by_path : memcmp(a->id.bytes, b->id.bytes, BUILD_ID_MAX);
}

static void write_padded_id(const struct build_id *id, struct output *out)
{
    char text[BUILD_ID_TEXT_SIZE];
    output_padded(out, build_id_format(id, text), -2 * BUILD_ID_MAX);
    output_char(out, ' ');
}

struct error *buildid_list_write(struct profile *profile, bool only_hit, struct output *out)
{
    const struct recording *recording = profile_recording(profile);
    AUTO_VEC file_list files = {0};
    /* A hardware trace has hits that are no samples. */
    bool has_trace = features_has(recording->features, FEATURE_AUXTRACE);
    if (!features_has(recording->features, FEATURE_BUILD_ID) || (only_hit && !has_trace)) {
        TRY(collect_hit_files(profile, &files));
    } else {
        vec_foreach (entry, &recording->build_ids)
            vec_push(&files, (struct listed_file){entry->path, entry->id});
    }
    vec_sort(&files, compare_files);
    vec_foreach (file, &files) {
        if (file != files.items && compare_files(file - 1, file) == 0)
            continue;
        write_padded_id(&file->id, out);
        output_disarmed(out, file->path);
        output_char(out, '\n');
    }
    return NULL;
}

static void write_kernel_map(const struct build_id *id, uint64_t start, uint64_t end, const char *name,
                             struct output *out)
{
    char text[BUILD_ID_TEXT_SIZE];
    output_printf(out, "%s %16" PRIx64 " %16" PRIx64 " ", build_id_format(id, text), start, end);
    output_disarmed(out, name);
    output_char(out, '\n');
}

void buildid_list_write_kernel_maps(struct output *out)
{
    struct running_kernel kernel;
    kernel_describe_running(&kernel);
    uint64_t end = max_u64(kernel.text_end, running_kernel_data_end());
    write_kernel_map(&kernel.build_id, kernel.text_start, end, "[kernel.kallsyms]", out);
    CLEANUP(kernel_modules_free) struct kernel_modules modules = kernel_modules_read();
    vec_foreach (module, &modules.list) {
        struct build_id id = kernel_module_build_id(module->name);
        AUTO_FREE char *path = kernel_module_path(&modules, module->name);
        write_kernel_map(&id, module->start, module->start + module->size, path, out);
    }
}

void buildid_write(const struct build_id *id, struct output *out)
{
    char text[BUILD_ID_TEXT_SIZE];
    output_printf(out, "%s\n", build_id_format(id, text));
}
