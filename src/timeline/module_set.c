#include "timeline/module_set.h"

#include <sys/mman.h>

#include "base/text.h"
#include "binary/fingerprint.h"
#include "perfdata/marks.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define GUEST_KERNEL_NAME "[guest.kernel.kallsyms]"
#define AMBIGUOUS UINT64_MAX

/* What tells two modules apart. It is compared as bytes. */
struct module_key {
    const char *path;
    uint64_t kind, place, device, inode, generation;
    uint8_t build_id[24];
};

void module_set_free(struct module_set *set)
{
    vec_foreach (module, &set->modules)
        if ((*module)->binary)
            binary_close((*module)->binary);
    vec_free(&set->modules);
    intern_free(&set->keys);
    intern_free(&set->texts);
    map_free(&set->build_id_by_path);
    arena_free(&set->arena);
}

const char *module_set_text(struct module_set *set, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    text_disarm(copy);
    return intern_string(&set->texts, copy);
}

static struct build_id recorded_build_id(struct module_set *set, const char *interned_path)
{
    const struct recording *recording = set->recording;
    while (set->build_ids_seen < recording->build_ids.count) {
        const struct build_id_entry *entry = &recording->build_ids.items[set->build_ids_seen++];
        uintptr_t path = (uintptr_t)intern_string(&set->texts, entry->path);
        uint64_t earlier = map_get(&set->build_id_by_path, path).number;
        /* The table does not tell which of two files with one path a mapping means. */
        bool is_ambiguous =
            earlier && entry->cpumode == PERF_RECORD_MISC_USER && entry->path[0] == '/' &&
            (earlier == AMBIGUOUS || !build_id_equals(&recording->build_ids.items[earlier - 1].id, &entry->id));
        map_set_number(&set->build_id_by_path, path, is_ambiguous ? AMBIGUOUS : set->build_ids_seen);
    }
    uint64_t place = map_get(&set->build_id_by_path, (uintptr_t)interned_path).number;
    return place && place != AMBIGUOUS ? recording->build_ids.items[place - 1].id : (struct build_id){0};
}

/* `place` tells apart modules that have one name and no identity. The wanted module's strings are copied. */
static struct module *find_or_add(struct module_set *set, const struct module *wanted, uint64_t place)
{
    const struct binary_identity *identity = &wanted->identity;
    struct module_key key = {
        .path = intern_string(&set->texts, identity->path ? identity->path : wanted->path),
        .kind = (uint64_t)wanted->kind << 1 | wanted->is_guest,
        .place = place,
        .device = (uint64_t)identity->major << 32 | identity->minor,
        .inode = identity->inode,
        .generation = identity->inode_generation,
    };
    memcpy(key.build_id, identity->build_id.bytes, BUILD_ID_MAX);
    uint32_t index = intern(&set->keys, &key, sizeof key);
    if (index < set->modules.count)
        return set->modules.items[index];

    struct module *module = arena_copy(&set->arena, wanted, sizeof *wanted);
    module->index = index;
    module->path = module_set_text(set, wanted->path);
    module->name = module_set_text(set, wanted->name);
    module->identity.path = key.path;
    module->identity.arch = set->recording->arch;
    module->identity.os_release = set->recording->os_release;
    if (!identity->build_id.size && !is_fingerprint(identity->inode_generation))
        module->identity.build_id = recorded_build_id(set, key.path);
    module->search = set->search;
    pthread_mutex_init(&module->lock, NULL);
    vec_push(&set->modules, module);
    return module;
}

static bool has_no_file(const char *path)
{
    static const char *const prefixes[] = {"/dev/zero", "/anon_hugepage", "[stack", "/SYSV", "[anon:"};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (text_starts_with(path, prefixes[i]))
            return true;
    return text_equals(path, "//anon") || text_equals(path, "[heap]");
}

struct module *module_for_jit_code(struct module_set *set, int32_t pid)
{
    AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", pid);
    AUTO_FREE char *name = xasprintf("[JIT] tid %d", pid);
    return find_or_add(set, &(struct module){.kind = MODULE_ANONYMOUS, .path = path, .name = name, .pid = pid}, 0);
}

static struct module *anonymous_module(struct module_set *set, const struct mmap_record *mmap)
{
    if (mmap->protection & PROT_EXEC)
        return module_for_jit_code(set, mmap->pid);
    struct module wanted = {.kind = MODULE_ANONYMOUS, .path = mmap->path, .name = text_base_name(mmap->path)};
    return find_or_add(set, &wanted, 0);
}

/* .NET maps its code twice, once to write and once to run, which takes a file in memory. */
static bool is_double_mapped_jit_code(struct module_set *set, const struct mmap_record *mmap)
{
    return text_starts_with(mmap->path, "/memfd:doublemapper") && module_for_jit_code(set, mmap->pid)->jit_marker.path;
}

struct module *module_for_user_mapping(struct module_set *set, const struct mmap_record *mmap)
{
    if (has_no_file(mmap->path) || mmap->flags & MAP_HUGETLB || is_double_mapped_jit_code(set, mmap))
        return anonymous_module(set, mmap);
    struct module wanted = {
        .kind = MODULE_FILE,
        .path = mmap->path,
        .name = text_base_name(mmap->path),
        .is_guest = mmap->cpumode == PERF_RECORD_MISC_GUEST_USER,
        .identity = {.build_id = mmap->build_id,
                     .major = mmap->major,
                     .minor = mmap->minor,
                     .inode = mmap->inode,
                     .inode_generation = mmap->inode_generation},
    };
    if (jitdump_is_marker(mmap->path, NULL))
        wanted.pid = mmap->pid;
    return find_or_add(set, &wanted, (uint32_t)wanted.pid);
}

char *kernel_module_name(const char *path)
{
    const char *base = text_base_name(path), *extension = strstr(base, ".ko");
    if (base[0] == '[' || !extension)
        return xstrdup(base);
    char *name = xasprintf("[%.*s]", (int)(extension - base), base);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

/* Some producers write the kernel's name without its closing bracket. */
static bool names_kernel(const struct mmap_record *mmap, const char *name)
{
    return strncmp(mmap->path, name, strlen(name) - 1) == 0;
}

const char *kernel_reference_symbol(const struct mmap_record *mmap)
{
    const char *bracket = strchr(mmap->path, ']');
    return bracket ? bracket + 1 : "";
}

/* The build-id table lists the kernel under the path of its image, if the recorder had one. */
static const char *kernel_image_path(const struct recording *recording)
{
    vec_foreach (entry, &recording->build_ids) {
        bool is_module = strstr(text_base_name(entry->path), ".ko") || entry->path[0] == '[';
        if (entry->cpumode == PERF_RECORD_MISC_KERNEL && (text_equals(entry->path, KERNEL_NAME) || !is_module))
            return entry->path;
    }
    return KERNEL_NAME;
}

/* perf prints the path of such a module, and the name of any other. */
static bool is_listed_as_kernel_code(const struct recording *recording, const char *path)
{
    vec_foreach (entry, &recording->build_ids)
        if (entry->cpumode == PERF_RECORD_MISC_KERNEL && text_equals(entry->path, path))
            return true;
    return false;
}

struct module *module_for_kernel_mapping(struct module_set *set, const struct mmap_record *mmap)
{
    bool is_guest = mmap->cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
    struct module wanted = {.kind = MODULE_KERNEL, .is_guest = is_guest, .identity.build_id = mmap->build_id};
    wanted.path = wanted.name = is_guest ? GUEST_KERNEL_NAME : KERNEL_NAME;
    if (names_kernel(mmap, wanted.name)) {
        const char *image = is_guest ? NULL : kernel_image_path(set->recording);
        if (image && !text_equals(image, KERNEL_NAME)) {
            wanted.path = image;
            wanted.name = "[kernel.vmlinux]";
        }
        return find_or_add(set, &wanted, 0);
    }
    if (mmap->path[0] != '/' && mmap->path[0] != '[')
        return NULL;
    AUTO_FREE char *name = kernel_module_name(mmap->path);
    wanted.kind = MODULE_KERNEL_MODULE;
    wanted.identity.path = mmap->path;
    wanted.name = name;
    wanted.path = is_listed_as_kernel_code(set->recording, mmap->path) ? mmap->path : name;
    wanted.symbol_start = mmap->start;
    return find_or_add(set, &wanted, mmap->start);
}

struct module *module_for_kernel_symbol(struct module_set *set, const struct ksymbol_record *symbol)
{
    struct module wanted = {
        .kind = is_mark(symbol->address) ? MODULE_MARK : MODULE_KERNEL_SYMBOL,
        .path = symbol->name,
        .name = symbol->name,
        .symbol_start = symbol->address,
        .symbol_size = symbol->size,
    };
    return find_or_add(set, &wanted, hash_pair(symbol->address, symbol->size));
}

struct module *module_for_python_source(struct module_set *set, const char *path, uint64_t digest)
{
    struct module wanted = {.kind = MODULE_PYTHON, .path = path, .name = text_base_name(path), .source_digest = digest};
    return find_or_add(set, &wanted, digest);
}
