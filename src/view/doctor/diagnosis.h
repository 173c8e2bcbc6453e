/* The text of `sear doctor`: what is wrong with a recording or a machine, and the cure for each thing. */
#pragma once

#include "base/output.h"
#include "capture/examination.h"
#include "profile/quality.h"

/* The figures, then each cause with its binaries, the largest first. Packages are those installed under `root`,
 * which is "" for this machine. */
void diagnosis_write(const struct quality *quality, const struct recording *recording, const char *root,
                     struct output *out);

void diagnosis_write_machine(const struct examination *examination, struct output *out);
