/* The commands that another program sends to a running capture: --control. A command is a line of text. */
#pragma once

#include "base/error.h"

#define CONTROL_LINE_LIMIT 256

/* A zeroed one has no commands. */
struct control {
    bool is_open;
    bool has_ended; /* every writer has gone */
    int command_fd;
    int ack_fd; /* or -1 */
    char line[CONTROL_LINE_LIMIT];
    size_t line_length;
};

enum control_verb {
    CONTROL_ENABLE,
    CONTROL_DISABLE,
    CONTROL_STOP,
    CONTROL_PING,
    CONTROL_SNAPSHOT
};

struct control_command {
    enum control_verb verb;
    const char *event_name; /* of "enable NAME" and "disable NAME", or NULL. Valid until the next control_take. */
};

/* From "fd:CTL[,ACK]" or "fifo:CTL[,ACK]". NULL leaves it without commands.
 * Descriptors that the user gave stay open for the command that sear runs. */
MUST_USE struct error *control_open(struct control *control, const char *text);

/* Fit for CLEANUP(control_close). */
void control_close(struct control *control);

/* What to poll for POLLIN. It is -1, which poll ignores, when no more commands can come. */
int control_descriptor(const struct control *control);

/* Reads at most one line, and never waits. If that gives a command, carry it out and then call control_acknowledge.
 * A line that is no command is warned of and acknowledged here, so that its sender does not hang. */
bool control_take(struct control *control, struct control_command *command, const struct notifier *notifier);

void control_acknowledge(const struct control *control);
