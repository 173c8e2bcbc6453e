/* Reading a mapped file past its end raises SIGBUS, and anybody may cut a file short while sear has it mapped. */
#pragma once

/* From now on what was cut off a binary reads as zeros, which every parser takes for damage, and a warning is printed
 * once. */
void guard_against_truncation(void);

/* A recording is checked once and then passed over again, so no result can be trusted once it has changed. From now on,
 * sear ends with an error if the file is cut short or written over. It may grow. Fit for reader_options.on_mapped. */
void guard_recording(int fd, const char *name);

/* Ends sear now if that has happened. */
void guard_check_recordings(void);
