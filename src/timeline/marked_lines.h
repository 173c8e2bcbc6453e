/* The lines of Python that a recording's marks stand for. No address is used twice, so they hold at every moment. */
#pragma once

#include "perfdata/python_mark.h"
#include "timeline/module_set.h"

/* Its texts are free of control characters. */
struct marked_line {
    struct module *module; /* the source file */
    const char *function;  /* the bare name */
    const char *name;      /* `function (file.py:LINE)` */
    uint32_t first_line, line;
    uint64_t address; /* the first of the marks that stand for it */
};

/* A zeroed table is empty. */
struct marked_lines {
    struct map by_address;
    struct intern_table keys;
    VEC(const struct marked_line *) distinct; /* numbered as the keys are */
};

/* The line lives as long as the modules. An address keeps its first meaning. */
void marked_lines_add(struct marked_lines *lines, struct module_set *modules, uint64_t address,
                      const struct python_place *place);
void marked_lines_free(struct marked_lines *lines);
