/* Numbers of tasks or of CPUs, ascending and distinct. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

typedef VEC(int32_t) id_set;

bool id_set_has(const id_set *set, int32_t id);
void id_set_add(id_set *set, int32_t id);

/* Adds a list such as "0,2-3". */
MUST_USE struct error *id_set_parse_cpus(id_set *set, const char *text);
MUST_USE struct error *id_set_add_online_cpus(id_set *set);

/* Adds the tasks in a folder such as /proc or /proc/PID/task. False, with errno set, if it cannot be listed. */
bool id_set_add_tasks(id_set *set, const char *path);
