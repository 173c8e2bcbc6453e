/* Shows each attempt to open an event on standard error, as perf does. */
#pragma once

/* For -vv and --debug perf-event-open: from now on, every call of event_open is printed. May be called again. */
void open_log_start(void);
