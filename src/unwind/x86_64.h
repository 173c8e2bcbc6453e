#pragma once

#include "unwind/infer.h"

/* As architecture.decode. */
struct instruction x86_64_decode(struct cursor *code);
