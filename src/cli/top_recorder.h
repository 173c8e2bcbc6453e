/* The recorder as a child process that writes into a pipe. It drains the kernel's rings however busy the screen is,
 * and does not outlive its parent. */
#pragma once

#include "cli/record_options.h"

/* A zeroed one is not running. */
struct top_recorder {
    pid_t pid;
    int records;  /* the pipe */
    int messages; /* its standard error: a file in memory */
    off_t messages_taken;
};

/* Call it before starting any thread. */
MUST_USE struct error *top_recorder_start(struct top_recorder *recorder, const struct record_settings *settings);

/* Says what it has said since the last call. */
void top_recorder_relay_messages(struct top_recorder *recorder);

/* Ends it, or awaits it if the pipe has ended, and relays its last words. Returns whether all went
 * well; if not, the user has been told. */
bool top_recorder_stop(struct top_recorder *recorder, bool has_ended);
