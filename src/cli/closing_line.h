/* The last line of a command that records or draws: what it made, and how good that is. */
#pragma once

#include "capture/recorder.h"
#include "profile/quality.h"

/* Says the opening and then the figures. `capture` is NULL unless this run made the recording, and `kept_path`
 * unless the recording can be read again. */
void say_closing_line(const char *opening, const struct quality *quality, const struct recorder_summary *capture,
                      const char *kept_path);
