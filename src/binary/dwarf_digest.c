#include "binary/dwarf_digest.h"

#include "base/cursor.h"

enum {
    MAX_TEXT_SIZE = 1 << 30
};

bool digest_is_full(const struct digest_builder *builder)
{
    return builder->text.size > MAX_TEXT_SIZE;
}

uint32_t digest_add_string(struct digest_builder *builder, const char *text)
{
    if (!text || digest_is_full(builder))
        return 0;
    vec_push(&builder->string_offsets, (uint32_t)builder->text.size);
    output_bytes(&builder->text, text, strlen(text) + 1);
    return (uint32_t)builder->string_offsets.count;
}

static void write_array(struct output *out, const void *items, uint64_t count, size_t item_size)
{
    output_bytes(out, &count, sizeof count);
    output_bytes(out, items, count * item_size);
}

void digest_write(const struct digest_builder *builder, struct output *out)
{
    write_array(out, builder->scope_steps.items, builder->scope_steps.count, sizeof(struct address_step));
    write_array(out, builder->line_steps.items, builder->line_steps.count, sizeof(struct address_step));
    write_array(out, builder->scopes.items, builder->scopes.count, sizeof(struct digest_scope));
    write_array(out, builder->string_offsets.items, builder->string_offsets.count, sizeof(uint32_t));
    write_array(out, builder->text.data, builder->text.size, 1);
}

void digest_builder_free(struct digest_builder *builder)
{
    vec_free(&builder->scope_steps);
    vec_free(&builder->line_steps);
    vec_free(&builder->scopes);
    vec_free(&builder->string_offsets);
    output_free(&builder->text);
}

static const void *view_array(struct cursor *in, uint64_t *count, size_t item_size)
{
    *count = cursor_u64(in);
    return cursor_array(in, *count, item_size);
}

struct unit_digest digest_view(const void *block, size_t size)
{
    struct cursor in = cursor_over(block, size);
    struct unit_digest view;
    view.scope_steps = view_array(&in, &view.scope_step_count, sizeof *view.scope_steps);
    view.line_steps = view_array(&in, &view.line_step_count, sizeof *view.line_steps);
    view.scopes = view_array(&in, &view.scope_count, sizeof *view.scopes);
    view.string_offsets = view_array(&in, &view.string_count, sizeof *view.string_offsets);
    view.text = view_array(&in, &view.text_size, 1);
    if (in.failed || (view.text_size && view.text[view.text_size - 1]))
        return (struct unit_digest){0};
    return view;
}

const struct digest_scope *digest_scope(const struct unit_digest *digest, uint32_t number)
{
    if (!number || number > digest->scope_count || digest->scopes[number - 1].parent >= number)
        return NULL;
    return &digest->scopes[number - 1];
}

const char *digest_string(const struct unit_digest *digest, uint32_t number)
{
    if (!number || number > digest->string_count || digest->string_offsets[number - 1] >= digest->text_size)
        return NULL;
    return digest->text + digest->string_offsets[number - 1];
}
