/* The short form of an instruction: "jne 2c", "call malloc@plt". */
#pragma once

#include "view/annotate/annotation.h"

/* That of the function's longest. */
int instruction_mnemonic_width(const struct annotation *annotation);

/* With its mnemonic padded to the width. It lives as long as the annotation. */
const char *instruction_short_text(struct annotation *annotation, const struct instruction *instruction, int width);
