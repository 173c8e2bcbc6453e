/* Which live processes hold a Python interpreter. Any thread may call these. */
#pragma once

#include "perfdata/sideband.h"

struct python_processes;

/* An interpreter that cannot be read gets one warning, when it is first sampled. */
struct python_processes *python_processes_new(const struct notifier *notifier);

/* Free the readings first. */
void python_processes_free(struct python_processes *processes);

/* Whether the mapped file holds an interpreter. Each file is examined once. */
bool python_processes_recognise(struct python_processes *processes, const struct mmap_record *mmap);

/* Keeps up with forks, execs, exits and new mappings. It takes any of the kernel's records but samples. */
void python_processes_follow(struct python_processes *processes, const struct record *record);
