/* Where a CPU lies in the machine, as sysfs or SYSFS_PATH has it. What the kernel does not say is -1. */
#pragma once

struct cpu_position {
    int socket, die, cluster, core;
};

/* A machine that tells of no dies has one in each socket, numbered 0. */
struct cpu_position topology_position(int cpu);

int topology_node(int cpu);

struct cache_position {
    int level, id;
};

/* The CPU's cache of that level, or its highest for level 0. */
struct cache_position topology_cache(int cpu, unsigned level);
