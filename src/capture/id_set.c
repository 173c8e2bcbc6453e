#include "capture/id_set.h"

#include <dirent.h>

#include "base/file.h"
#include "base/search.h"
#include "base/text.h"

#define HIGHEST_CPU 65535

static size_t first_at_least(const id_set *set, int32_t id)
{
    return PARTITION_POINT(i, set->count, set->items[i] < id);
}

bool id_set_has(const id_set *set, int32_t id)
{
    size_t index = first_at_least(set, id);
    return index < set->count && set->items[index] == id;
}

void id_set_add(id_set *set, int32_t id)
{
    if (id_set_has(set, id))
        return;
    size_t index = first_at_least(set, id);
    vec_push(set, id);
    memmove(set->items + index + 1, set->items + index, (set->count - 1 - index) * sizeof id);
    set->items[index] = id;
}

struct error *id_set_parse_cpus(id_set *set, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy; rest;) {
        char *last_text = strsep(&rest, ",");
        const char *first_text = strsep(&last_text, "-");
        uint64_t first, last;
        if (!text_to_u64(first_text, &first) || !text_to_u64(last_text ? last_text : first_text, &last) ||
            first > last || last > HIGHEST_CPU)
            return error_hint(error_new("'%s' is not a list of CPUs", text), "Write it like 0,2-3.");
        for (uint64_t cpu = first; cpu <= last; cpu++)
            id_set_add(set, (int32_t)cpu);
    }
    return NULL;
}

struct error *id_set_add_online_cpus(id_set *cpus)
{
    AUTO_FREE char *online = file_read_line("/sys/devices/system/cpu/online");
    if (!online)
        online = xasprintf("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    return id_set_parse_cpus(cpus, online);
}

bool id_set_add_tasks(id_set *set, const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        uint64_t id;
        if (text_to_u64(entry->d_name, &id))
            id_set_add(set, (int32_t)id);
    }
    closedir(directory);
    return true;
}
