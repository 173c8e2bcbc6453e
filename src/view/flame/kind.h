/* What a frame is, which decides its colour in every form of flame graph. */
#pragma once

#include "profile/frame.h"
#include "view/flame/tree.h"

/* The module and the function may be NULL. */
enum flame_kind flame_kind_of_code(const struct module *module, const struct function *function, uint32_t cpumode);

/* The kind of a mark or of a Python frame, which their names give away. `otherwise` for any other name. */
enum flame_kind flame_kind_of_name(const char *name, size_t size, enum flame_kind otherwise);
