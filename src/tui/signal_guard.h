/* Keeps signals from leaving the terminal in a screen's modes. Signals belong to the process, so there is one guard. */
#pragma once

#include <termios.h>

#include "base/error.h"

/* From now on a signal that ends the process first writes the sequence to the terminal and gives it these modes.
 * SIGTSTP, SIGCONT and SIGWINCH only leave their number, as a byte, to be read from *notices. */
MUST_USE struct error *signal_guard_start(int terminal, const struct termios *modes, int *notices);
void signal_guard_set_sequence(const char *sequence);

/* Stops the process as SIGTSTP would have, and returns once it is continued. */
void signal_guard_suspend(void);

/* Closes the descriptor of the notices. */
void signal_guard_stop(void);
