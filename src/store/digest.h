/* An identity that follows from content. Stores keep these, so the function is fixed: XXH3 of 128 bits. */
#pragma once

#include "base/macros.h"

struct digest {
    char text[33]; /* in hexadecimal, as xxh128sum prints it */
};

struct digest digest_of(const void *bytes, size_t size);
