/* The events as the output shows them, once those that stand for one word are merged. */
#pragma once

#include "view/stat/stat.h"

struct stat_series {
    const struct event_spec *spec; /* of its first event */
    const char *name;
    const char *cgroup;
    bool is_merged;
};

struct series_list {
    VEC(struct stat_series) all;
    size_t *of_event; /* for each event, the index of its series */
    struct arena arena;
};

struct series_list stat_series_list_make(const struct stat_setup *setup);
void stat_series_list_free(struct series_list *list);

bool stat_series_share_cgroup(const struct stat_series *a, const struct stat_series *b);
