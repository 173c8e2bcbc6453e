/* Tells the user of what the kernel or the processor dropped while recording. */
#pragma once

#include "profile/profile.h"

/* The profile has been read. Says nothing if nothing was lost. */
void warn_of_losses(const struct profile *profile);
