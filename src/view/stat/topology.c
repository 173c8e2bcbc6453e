#include "view/stat/topology.h"

#include <dirent.h>

#include "base/file.h"
#include "base/text.h"
#include "events/pmu.h"

static char *cpu_folder(int cpu)
{
    return xasprintf("%s/devices/system/cpu/cpu%d", sysfs_root(), cpu);
}

static int read_number(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    return (int)file_read_number(path, -1);
}

struct cpu_position topology_position(int cpu)
{
    AUTO_FREE char *folder = cpu_folder(cpu);
    int die = read_number(folder, "topology/die_id");
    return (struct cpu_position){
        .socket = read_number(folder, "topology/physical_package_id"),
        .die = die < 0 ? 0 : die,
        .cluster = read_number(folder, "topology/cluster_id"),
        .core = read_number(folder, "topology/core_id"),
    };
}

int topology_node(int cpu)
{
    AUTO_FREE char *folder = cpu_folder(cpu);
    DIR *directory = opendir(folder);
    if (!directory)
        return -1;
    int node = -1;
    for (const struct dirent *entry; node < 0 && (entry = readdir(directory));) {
        uint64_t number;
        if (text_starts_with(entry->d_name, "node") && text_to_u64(entry->d_name + strlen("node"), &number))
            node = (int)number;
    }
    closedir(directory);
    return node;
}

/* Not every architecture numbers its caches, so the first CPU that shares one stands for it, as in perf. */
static int read_cache_id(const char *folder)
{
    AUTO_FREE char *path = xasprintf("%s/shared_cpu_list", folder);
    AUTO_FREE char *cpus = file_read_line(path);
    return cpus ? (int)strtol(cpus, NULL, 10) : -1;
}

struct cache_position topology_cache(int cpu, unsigned level)
{
    AUTO_FREE char *parent = cpu_folder(cpu);
    struct cache_position found = {.level = (int)level, .id = -1};
    for (unsigned index = 0;; index++) {
        AUTO_FREE char *folder = xasprintf("%s/cache/index%u", parent, index);
        int its_level = read_number(folder, "level");
        if (its_level < 0)
            return found;
        if (level ? its_level == found.level : its_level > found.level)
            found = (struct cache_position){.level = its_level, .id = read_cache_id(folder)};
    }
}
