/* The next best thing to ask for, once the kernel has refused an event. */
#pragma once

#include "events/event_list.h"

#define HIGHEST_PRECISION 3

/* What was given up that the user should know of. */
struct fallbacks {
    bool to_clock;
    bool to_user_space;
};

/* Changes the event, and its entry in the list, in answer to that errno. False if nothing is left to try. */
bool fall_back(struct fallbacks *taken, struct event_list *list, struct event *event, int number);

/* For EINVAL, which is what an older kernel calls all that it does not know. False if nothing is left to drop. */
bool drop_newest_feature(struct perf_event_attr *attr);

/* One line, if there is anything to say. */
void fallbacks_tell(const struct fallbacks *taken, const struct notifier *notifier);
