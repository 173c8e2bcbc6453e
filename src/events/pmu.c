#include "events/pmu.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"
#include "events/folder.h"

#define DEVICES_FOLDER "/bus/event_source/devices"
#define UNCORE_PREFIX "uncore_"

const char *sysfs_root(void)
{
    const char *root = getenv("SYSFS_PATH");
    return root && *root ? root : "/sys";
}

/* The first line of the file FOLDER/NAMESUFFIX, or NULL. */
static const char *read_attribute(struct arena *arena, const char *folder, const char *name, const char *suffix)
{
    AUTO_FREE char *path = xasprintf("%s/%s%s", folder, name, suffix);
    AUTO_FREE char *line = file_read_line(path);
    return line ? arena_strdup(arena, line) : NULL;
}

static struct pmu *read_pmu(struct pmu_set *set, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s" DEVICES_FOLDER "/%s", sysfs_root(), name);
    const char *type_text = read_attribute(&set->arena, path, "type", "");
    uint64_t type;
    if (!type_text || !text_to_u64(type_text, &type) || type > UINT32_MAX)
        return NULL;
    const char *core_cpus = read_attribute(&set->arena, path, "cpus", "");
    const char *uncore_cpus = core_cpus ? NULL : read_attribute(&set->arena, path, "cpumask", "");
    struct pmu *pmu = arena_new(&set->arena, struct pmu);
    *pmu = (struct pmu){.name = arena_strdup(&set->arena, name),
                        .path = arena_strdup(&set->arena, path),
                        .type = (uint32_t)type,
                        .cpus = core_cpus ? core_cpus : uncore_cpus,
                        .is_core = core_cpus || text_equals(name, "cpu") || text_equals(name, "cpum_cf"),
                        .is_uncore = uncore_cpus != NULL,
                        .arena = &set->arena};
    vec_push(&set->known, pmu);
    return pmu;
}

struct pmu *pmu_find(struct pmu_set *set, const char *name)
{
    vec_foreach (pmu, &set->known)
        if (text_equals((*pmu)->name, name))
            return *pmu;
    return set->has_read_all || strchr(name, '/') ? NULL : read_pmu(set, name);
}

/* The performance cores of a hybrid processor come after its efficient ones, as in perf. */
static int compare_pmus(const void *a, const void *b)
{
    const struct pmu *first = *(struct pmu *const *)a, *second = *(struct pmu *const *)b;
    return first->is_core != second->is_core ? second->is_core - first->is_core : strverscmp(first->name, second->name);
}

static folder_names list_devices(struct pmu_set *set)
{
    AUTO_FREE char *path = xasprintf("%s" DEVICES_FOLDER, sysfs_root());
    return folder_list(path, &set->arena);
}

const pmu_list *pmu_all(struct pmu_set *set)
{
    if (set->has_read_all)
        return &set->known;
    AUTO_VEC folder_names names = list_devices(set);
    vec_foreach (name, &names)
        pmu_find(set, *name);
    vec_sort(&set->known, compare_pmus);
    set->has_read_all = true;
    return &set->known;
}

/* One system call for each of a server's hundreds of PMUs, where reading it would take a dozen. */
static bool lists_its_cpus(const char *name)
{
    AUTO_FREE char *path = xasprintf("%s" DEVICES_FOLDER "/%s/cpus", sysfs_root(), name);
    return access(path, F_OK) == 0;
}

const pmu_list *pmu_cores(struct pmu_set *set)
{
    if (set->has_read_cores)
        return &set->cores;
    AUTO_VEC folder_names names = list_devices(set);
    vec_foreach (name, &names) {
        bool may_be_core =
            text_starts_with(*name, "cpu") || (!text_starts_with(*name, UNCORE_PREFIX) && lists_its_cpus(*name));
        struct pmu *pmu = may_be_core ? pmu_find(set, *name) : NULL;
        if (pmu && pmu->is_core)
            vec_push(&set->cores, pmu);
    }
    vec_sort(&set->cores, compare_pmus);
    set->has_read_cores = true;
    return &set->cores;
}

struct pmu *pmu_find_cputype(struct pmu_set *set, const char *cputype)
{
    AUTO_FREE char *prefixed = xasprintf("cpu_%s", cputype);
    const pmu_list *cores = pmu_cores(set);
    vec_foreach (pmu, cores)
        if (text_equals((*pmu)->name, cputype) || text_equals((*pmu)->name, prefixed))
            return *pmu;
    return NULL;
}

unsigned pmu_first_cpu(const struct pmu *pmu)
{
    return pmu->cpus ? (unsigned)strtoul(pmu->cpus, NULL, 10) : 0;
}

size_t pmu_stem_length(const struct pmu *pmu)
{
    const char *separator = strrchr(pmu->name, '_');
    if (!separator || !separator[1])
        return strlen(pmu->name);
    /* Arm's devices are numbered by address, but the "cf" of cpum_cf is no number. */
    size_t length = strlen(separator + 1);
    const char *digits = length > 2 ? "0123456789abcdef" : "0123456789";
    return strspn(separator + 1, digits) == length ? (size_t)(separator - pmu->name) : strlen(pmu->name);
}

/* Whether the name is the pattern, or the pattern and then a number, with or without "_" between. */
static bool is_instance_of(const char *name, const char *pattern)
{
    if (!text_starts_with(name, pattern))
        return false;
    const char *rest = name + strlen(pattern);
    if (!*rest)
        return true;
    if (*rest == '_' && strlen(rest + 1) > 2)
        return !rest[1 + strspn(rest + 1, "0123456789abcdef")];
    rest += *rest == '_';
    return *rest && !rest[strspn(rest, "0123456789")];
}

bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
    const char *bare = pmu->name + (text_starts_with(pmu->name, UNCORE_PREFIX) ? strlen(UNCORE_PREFIX) : 0);
    if (strpbrk(pattern, "*?["))
        return fnmatch(pattern, pmu->name, 0) == 0 || fnmatch(pattern, bare, 0) == 0;
    return is_instance_of(pmu->name, pattern) || is_instance_of(bare, pattern);
}

static bool take_bit_number(const char **text, unsigned long *bit)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *bit = strtoul(*text, &end, 10);
    *text = end;
    return *bit < 64;
}

/* "config1:0-7,32-35,40" */
static bool parse_format(struct pmu_format *format)
{
    const char *text = format->text;
    if (!text_starts_with(text, "config"))
        return false;
    text += strlen("config");
    if (*text >= '1' && *text < '0' + CONFIG_WORDS)
        format->word = (unsigned)(*text++ - '0');
    for (char separator = ':'; *text == separator; separator = ',') {
        unsigned long first, last;
        text++;
        if (!take_bit_number(&text, &first))
            return false;
        last = first;
        if (*text == '-' && (text++, !take_bit_number(&text, &last) || last < first))
            return false;
        format->mask |= (UINT64_MAX >> (63 - last)) & (UINT64_MAX << first);
    }
    return format->mask && !*text;
}

const pmu_formats *pmu_all_formats(struct pmu *pmu)
{
    if (pmu->has_read_formats)
        return &pmu->formats;
    AUTO_FREE char *folder = xasprintf("%s/format", pmu->path);
    AUTO_VEC folder_names names = folder_list(folder, pmu->arena);
    vec_foreach (name, &names) {
        struct pmu_format format = {.name = *name, .text = read_attribute(pmu->arena, folder, *name, "")};
        if (format.text && parse_format(&format))
            vec_push(&pmu->formats, format);
    }
    pmu->has_read_formats = true;
    return &pmu->formats;
}

static bool describes_an_alias(const char *name)
{
    return text_ends_with(name, ".scale") || text_ends_with(name, ".unit") || text_ends_with(name, ".per-pkg") ||
           text_ends_with(name, ".snapshot");
}

static void read_alias(struct pmu *pmu, const char *folder, const char *name)
{
    const char *terms = read_attribute(pmu->arena, folder, name, "");
    if (!terms)
        return;
    const char *unit = read_attribute(pmu->arena, folder, name, ".unit");
    const char *scale_text = read_attribute(pmu->arena, folder, name, ".scale");
    double scale = scale_text ? strtod(scale_text, NULL) : 1;
    vec_push(&pmu->aliases,
             (struct pmu_alias){.name = name,
                                .terms = terms,
                                .unit = unit ? unit : "",
                                .scale = isnormal(scale) ? scale : 1,
                                .is_per_package = read_attribute(pmu->arena, folder, name, ".per-pkg") != NULL,
                                .is_snapshot = read_attribute(pmu->arena, folder, name, ".snapshot") != NULL});
}

const pmu_aliases *pmu_all_aliases(struct pmu *pmu)
{
    if (pmu->has_read_aliases)
        return &pmu->aliases;
    AUTO_FREE char *folder = xasprintf("%s/events", pmu->path);
    AUTO_VEC folder_names names = folder_list(folder, pmu->arena);
    vec_foreach (name, &names)
        if (!describes_an_alias(*name))
            read_alias(pmu, folder, *name);
    pmu->has_read_aliases = true;
    return &pmu->aliases;
}

const struct pmu_format *pmu_find_format(struct pmu *pmu, const char *name)
{
    const pmu_formats *formats = pmu_all_formats(pmu);
    vec_foreach (format, formats)
        if (text_equals(format->name, name))
            return format;
    return NULL;
}

const struct pmu_alias *pmu_find_alias(struct pmu *pmu, const char *name)
{
    const pmu_aliases *aliases = pmu_all_aliases(pmu);
    vec_foreach (alias, aliases)
        if (strcasecmp(alias->name, name) == 0)
            return alias;
    return NULL;
}

uint64_t pmu_format_limit(const struct pmu_format *format)
{
    return UINT64_MAX >> (64 - __builtin_popcountll(format->mask));
}

uint64_t pmu_format_place(const struct pmu_format *format, uint64_t value)
{
    uint64_t placed = 0;
    for (uint64_t places = format->mask; places; places &= places - 1, value >>= 1)
        placed |= value & 1 ? places & -places : 0;
    return placed;
}

void pmu_set_free(struct pmu_set *set)
{
    vec_foreach (pmu, &set->known) {
        vec_free(&(*pmu)->formats);
        vec_free(&(*pmu)->aliases);
    }
    vec_free(&set->known);
    vec_free(&set->cores);
    arena_free(&set->arena);
    *set = (struct pmu_set){0};
}
