#include "view/stat/place.h"

#include "view/stat/topology.h"

const struct place_layout *stat_place_layout(enum stat_grouping kind)
{
    static const struct place_layout layouts[] = {
        [STAT_WHOLE] = {NULL, "", 0, false},
        [STAT_PER_CPU] = {"cpu", "cpu    ", 6, false},
        [STAT_PER_CORE] = {"core", "core               cpus ", 18, true},
        [STAT_PER_CACHE] = {"cache", "cache                  cpus ", 22, true},
        [STAT_PER_CLUSTER] = {"cluster", "cluster              cpus ", 20, true},
        [STAT_PER_DIE] = {"die", "die          cpus ", 12, true},
        [STAT_PER_SOCKET] = {"socket", "socket cpus ", 6, true},
        [STAT_PER_NODE] = {"node", "node   cpus ", 6, true},
        [STAT_PER_THREAD] = {"thread", "            comm-pid     ", 16, false},
    };
    return &layouts[kind];
}

static struct stat_place place_in_socket(enum stat_grouping kind, unsigned cache_level, int cpu)
{
    struct cpu_position at = topology_position(cpu);
    switch (kind) {
    case STAT_PER_CORE:
        return (struct stat_place){kind, {at.socket, at.die, at.cluster, at.core}};
    case STAT_PER_CACHE: {
        struct cache_position cache = topology_cache(cpu, cache_level);
        return (struct stat_place){kind, {at.socket, at.die, cache.level, cache.id}};
    }
    case STAT_PER_CLUSTER:
        return (struct stat_place){kind, {at.socket, at.die, at.cluster}};
    case STAT_PER_DIE:
        return (struct stat_place){kind, {at.socket, at.die}};
    default:
        return (struct stat_place){kind, {at.socket}};
    }
}

struct stat_place stat_place_of(enum stat_grouping kind, unsigned cache_level, int source)
{
    switch (kind) {
    case STAT_WHOLE:
        return (struct stat_place){.kind = kind};
    case STAT_PER_THREAD:
    case STAT_PER_CPU:
        return (struct stat_place){kind, {source}};
    case STAT_PER_NODE:
        return (struct stat_place){kind, {topology_node(source)}};
    default:
        return place_in_socket(kind, cache_level, source);
    }
}

int stat_place_compare(const struct stat_place *a, const struct stat_place *b)
{
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    for (size_t i = 0; i < PLACE_DEPTH; i++)
        if (a->path[i] != b->path[i])
            return a->path[i] < b->path[i] ? -1 : 1;
    return 0;
}

char *stat_place_name(const struct stat_place *place, const char *comm)
{
    const int *path = place->path;
    switch (place->kind) {
    case STAT_PER_THREAD:
        return xasprintf("%s-%d", comm ? comm : "", path[0]);
    case STAT_PER_CPU:
        return xasprintf("CPU%d", path[0]);
    case STAT_PER_CORE:
        return xasprintf("S%d-D%d-C%d", path[0], path[1], path[3]);
    case STAT_PER_CACHE:
        return xasprintf("S%d-D%d-L%d-ID%d", path[0], path[1], path[2], path[3]);
    case STAT_PER_CLUSTER:
        return xasprintf("S%d-D%d-CLS%d", path[0], path[1], path[2]);
    case STAT_PER_DIE:
        return xasprintf("S%d-D%d", path[0], path[1]);
    case STAT_PER_SOCKET:
        return xasprintf("S%d", path[0]);
    case STAT_PER_NODE:
        return xasprintf("N%d", path[0]);
    default:
        return xstrdup("");
    }
}
