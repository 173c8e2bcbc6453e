/* Reading a mapped file past its end raises SIGBUS, and anybody may cut a binary short while sear has it mapped. */
#pragma once

/* From now on what was cut off reads as zeros, which every parser takes for damage, and a warning is printed once. */
void guard_against_truncation(void);
