/* A task's events hear only of the BPF programs that it loads itself, though it runs those of any process.
 * These events hear of all that are loaded and unloaded, and of nothing else. */
#pragma once

#include "capture/sampling/counters.h"

/* Descriptors. A zeroed one is empty. */
typedef VEC(int) bpf_watch;

/* Opens none where they are not needed or not allowed. Their records come in the name of the first event. */
void bpf_watch_open(bpf_watch *watch, const struct counters *counters, const struct counters_request *request);
void bpf_watch_close(bpf_watch *watch);
