/* Turns the signals that end a capture, and SIGCHLD, into a descriptor to wait on. */
#pragma once

#include <signal.h>

#include "base/error.h"

struct signals {
    bool is_open;
    int fd;
    sigset_t earlier_mask;
    struct sigaction earlier_child_action;
};

enum interruption {
    INTERRUPTION_NONE,
    INTERRUPTION_BY_TERMINAL, /* the command got the signal too */
    INTERRUPTION_BY_PROCESS
};

/* Call it before starting any thread. Meanwhile a closed pipe or a file size limit fails the write that meets it. */
MUST_USE struct error *signals_open(struct signals *signals);
void signals_close(struct signals *signals);

/* For a child that is about to exec: puts back what signals_open changed. */
void signals_restore(const struct signals *signals);

/* Consumes the signals that have arrived. If there are none it waits for one, that long; -1 is for ever. */
enum interruption signals_take(const struct signals *signals, int timeout_ms);

/* Whether a signal that ends a capture has arrived and not been consumed. Any thread may ask. */
bool signals_ending_is_pending(void);

/* Lets those signals kill the process again. Returns the mask to put back. */
sigset_t signals_admit_endings(void);

/* From now on SIGUSR2 waits for signals_take_user, which says whether one has come. Call it before any thread starts.
 */
void signals_listen_for_user(void);
bool signals_take_user(void);
