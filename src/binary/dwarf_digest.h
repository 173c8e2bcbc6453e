/* All that a lookup needs of one unit, as a single block without pointers, which can be kept on disk. */
#pragma once

#include "base/output.h"
#include "binary/dwarf_steps.h"

/* Scopes and strings are numbered from one, and zero stands for none. */
struct digest_scope {
    uint32_t parent; /* the scope that this one is inlined into, which has a lower number */
    uint32_t name;   /* as the compiler spelled it */
    uint32_t call_file, call_line;
};

/* A zeroed one is empty. */
struct digest_builder {
    address_steps scope_steps; /* their values are scopes */
    address_steps line_steps;  /* their values are strings: the paths of files */
    VEC(struct digest_scope) scopes;
    VEC(uint32_t) string_offsets;
    struct output text;
};

/* The number of a new string. Zero for NULL, and once the text has outgrown that of any real unit. */
uint32_t digest_add_string(struct digest_builder *builder, const char *text);
bool digest_is_full(const struct digest_builder *builder);

/* Appends the block. */
void digest_write(const struct digest_builder *builder, struct output *out);
void digest_builder_free(struct digest_builder *builder);

/* A view of a block. A zeroed one knows nothing. */
struct unit_digest {
    const struct address_step *scope_steps, *line_steps;
    const struct digest_scope *scopes;
    const uint32_t *string_offsets;
    const char *text;
    uint64_t scope_step_count, line_step_count, scope_count, string_count, text_size;
};

/* The block is aligned to eight bytes, and need not be trusted. A malformed one gives a zeroed view. */
struct unit_digest digest_view(const void *block, size_t size);

/* NULL for a number that is zero or unknown. */
const struct digest_scope *digest_scope(const struct unit_digest *digest, uint32_t number);
const char *digest_string(const struct unit_digest *digest, uint32_t number);
