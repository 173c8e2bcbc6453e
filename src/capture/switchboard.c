#include "capture/switchboard.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define BIRTH_US 2000

/* A thread that is being born can inherit the old state and miss the change, so that is made again once it is there. */
static void switch_surely(struct switchboard *board, const struct event *event, bool is_on)
{
    const struct counters *counters = board->counters;
    if (!event || event == *vec_last(&counters->recording->events))
        board->is_last_on = is_on;
    if (!event || aux_kind_of(&board->events->events.items[event->index]))
        board->aux->is_off = !is_on;
    counters_switch(counters, event, is_on);
    usleep(BIRTH_US);
    counters_switch(counters, event, is_on);
}

void switchboard_announce(const struct switchboard *board, bool is_on)
{
    notify_warning(board->notifier, "Events %s", is_on ? "enabled" : "disabled");
}

static void switch_all(struct switchboard *board, bool is_on)
{
    switch_surely(board, NULL, is_on);
    switchboard_announce(board, is_on);
}

/* A name may leave out the modifiers, since sear may have added one. */
static void switch_named(struct switchboard *board, const char *name, bool is_on)
{
    bool is_known = false;
    vec_foreach (item, &board->counters->recording->events) {
        const struct event *event = *item;
        if (text_starts_with(event->name, name) && strchr(":", event->name[strlen(name)])) {
            switch_surely(board, event, is_on);
            notify_warning(board->notifier, "Event %s %s", event->name, is_on ? "enabled" : "disabled");
            is_known = true;
        }
    }
    if (!is_known)
        notify_warning(board->notifier, "--control names '%s', which is not being recorded", name);
}

int switchboard_keep_time(struct switchboard *board, int limit_ms)
{
    for (; board->changes_made < board->timetable->changes.count; board->changes_made++) {
        uint64_t due = board->started_at_ms + board->timetable->changes.items[board->changes_made];
        uint64_t now = monotonic_ms();
        if (due > now)
            return (int)min_u64(due - now, (uint64_t)limit_ms);
        switch_all(board, board->changes_made % 2 == 0);
    }
    return limit_ms;
}

bool switchboard_obey(struct switchboard *board)
{
    struct control_command command;
    if (!control_take(board->control, &command, board->notifier))
        return true;
    if (command.verb == CONTROL_ENABLE || command.verb == CONTROL_DISABLE) {
        if (command.event_name)
            switch_named(board, command.event_name, command.verb == CONTROL_ENABLE);
        else
            switch_all(board, command.verb == CONTROL_ENABLE);
    }
    if (command.verb == CONTROL_SNAPSHOT && !board->aux->plan.options.takes_snapshots)
        notify_warning(board->notifier, "--control asks for a snapshot, which needs -S");
    board->aux->wants_snapshot |= command.verb == CONTROL_SNAPSHOT;
    control_acknowledge(board->control);
    return command.verb != CONTROL_STOP;
}
