/* The event sources (PMUs) that the kernel describes in sysfs, or under SYSFS_PATH.
 * Nothing is read before it is asked for, and what is unreadable or malformed is left out. Not thread-safe. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

enum {
    CONFIG_WORDS = 4 /* config, config1, config2 and config3 */
};

/* Where a term's value goes: its bits fill those of the mask, lowest first. */
struct pmu_format {
    const char *name; /* "event" */
    const char *text; /* "config:0-7,32-35" */
    unsigned word;    /* below CONFIG_WORDS */
    uint64_t mask;
};

/* An event that the kernel names. */
struct pmu_alias {
    const char *name;
    const char *terms; /* "event=0x3c,umask=1"; a value of "?" is the user's to give */
    const char *unit;  /* "" if it has none */
    double scale;      /* 1 if it has none */
    bool is_per_package, is_snapshot;
};

typedef VEC(struct pmu_format) pmu_formats;
typedef VEC(struct pmu_alias) pmu_aliases;
typedef VEC(struct pmu *) pmu_list;

/* It lives as long as its set. */
struct pmu {
    const char *name;
    const char *path;
    uint32_t type;
    const char *cpus; /* "0-7,16": the CPUs on which its events open; NULL for all */
    bool is_core;     /* the processor's own counters: cpu, cpu_core, cpu_atom, armv8_pmuv3_0 */
    bool is_uncore;   /* it has a cpumask: it counts a whole socket or device, never a task */

    /* For the functions below. */
    struct arena *arena;
    pmu_formats formats;
    pmu_aliases aliases;
    bool has_read_formats, has_read_aliases;
};

/* A zeroed set is ready. It must not move once it is in use. */
struct pmu_set {
    pmu_list known, cores;
    bool has_read_all, has_read_cores;
    struct arena arena;
};

/* Fit for CLEANUP(pmu_set_free). */
void pmu_set_free(struct pmu_set *set);

/* SYSFS_PATH, or "/sys". */
const char *sysfs_root(void);

/* By its exact name. NULL if there is none. */
struct pmu *pmu_find(struct pmu_set *set, const char *name);

/* Core ones first, and otherwise by name, with the numbers that end names in numeric order. */
const pmu_list *pmu_all(struct pmu_set *set);

/* None in most virtual machines, and several on a hybrid processor. */
const pmu_list *pmu_cores(struct pmu_set *set);

/* The core PMU that --cputype means by "core", "atom" or a whole name. NULL if there is none. */
struct pmu *pmu_find_cputype(struct pmu_set *set, const char *cputype);

/* Whether a user means this PMU by that: its name, a glob, or either without "uncore_" or a final "_N". */
bool pmu_matches(const struct pmu *pmu, const char *pattern);

/* One of the CPUs that it counts on. */
unsigned pmu_first_cpu(const struct pmu *pmu);

/* How much of the name comes before the suffix that numbers one of several alike: 10 for "uncore_imc_1". */
size_t pmu_stem_length(const struct pmu *pmu);

/* Both are ordered by name. */
const pmu_formats *pmu_all_formats(struct pmu *pmu);
const pmu_aliases *pmu_all_aliases(struct pmu *pmu);

/* Both give NULL if there is none. An alias is found in any letter case. */
const struct pmu_format *pmu_find_format(struct pmu *pmu, const char *name);
const struct pmu_alias *pmu_find_alias(struct pmu *pmu, const char *name);

/* The largest value that the format holds. */
uint64_t pmu_format_limit(const struct pmu_format *format);

/* The value's bits at their places in the word. */
uint64_t pmu_format_place(const struct pmu_format *format, uint64_t value);
