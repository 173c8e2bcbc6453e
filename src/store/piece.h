/* A finished recording, on its way to a store. */
#pragma once

#include <sys/stat.h>

#include "store/digest.h"
#include "store/labels.h"
#include "view/export/stacks.h"

struct piece {
    struct digest id; /* of the file's bytes */
    struct stat status;
    label_list labels;
    struct stack_set stacks; /* the caller's to fill */
};

struct piece_options {
    const char *path;
    const label_list *labels; /* "host" is added from the recording, unless it is among them */
    bool takes_unfinished;    /* otherwise one that may still grow is refused */
};

/* Gives a zeroed piece all but its stacks. It must be freed even after a failure. */
MUST_USE struct error *piece_identify(struct piece *piece, const struct piece_options *options);

/* Fails if the path no longer leads to the bytes that were identified. */
MUST_USE struct error *piece_check_unchanged(const struct piece *piece, const char *path);

void piece_free(struct piece *piece);
