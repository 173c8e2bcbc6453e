/* Frames as `script` prints them. Many occur only once; any other is kept, and copied from then on. */
#pragma once

#include "base/output.h"
#include "profile/brief.h"
#include "profile/frame.h"
#include "view/script/script.h"

enum {
    ADDRESS_WIDTH = 16
};

struct frame_style {
    field_set fields;
    bool in_call_chain; /* on lines of its own */
    bool with_inlined;
    const struct path_options *paths;
};

/* Each address in the text follows either its first character or a tab that starts a line. */
struct frame_text {
    char *bytes; /* NULL until it is kept */
    uint64_t address;
    uint32_t size;
    bool was_met;
};

/* One worker's texts in one style. Set the first two members, and zero the rest. */
struct frame_texts {
    struct profile *profile;
    struct frame_style style;
    VEC(struct frame_text) by_frame;
    struct arena arena;
    struct output scratch;
};

/* For a frame that has no text yet, or one with another address. */
void frame_texts_write_anew(struct frame_texts *texts, uint32_t id, uint64_t address, struct output *out);

/* The address is the frame's in the sampled process. */
static inline void frame_texts_write(struct frame_texts *texts, uint32_t id, uint64_t address, struct output *out)
{
    if (UNLIKELY(id >= texts->by_frame.count || !texts->by_frame.items[id].bytes ||
                 texts->by_frame.items[id].address != address))
        frame_texts_write_anew(texts, id, address, out);
    else
        output_bytes(out, texts->by_frame.items[id].bytes, texts->by_frame.items[id].size);
}

/* Starts fetching what tells where the frame's text is. */
static inline void frame_texts_expect_id(const struct frame_texts *texts, uint32_t id)
{
    if (id < texts->by_frame.count)
        prefetch(&texts->by_frame.items[id]);
}

/* Starts fetching the texts that their leaves have. */
void frame_texts_expect(const struct frame_texts *texts, const struct brief *samples, size_t count);

void frame_texts_free(struct frame_texts *texts);

/* " symbol+0x12 (file)", or as much of it as the style asks for. */
void frame_write_names(struct profile *profile, const struct frame *frame, const struct frame_style *style,
                       struct output *out);

/* Its two parts: "symbol+0x12", where the function may be NULL, and " (file)" if the style asks for that. */
void frame_write_symbol(struct profile *profile, const struct frame *frame, const struct function *function,
                        bool with_offset, struct output *out);
void frame_write_module(struct profile *profile, const struct frame *frame, const struct frame_style *style,
                        struct output *out);

/* On a new line, if the style asks for it. Without a source line, the place in the binary stands in. */
void frame_write_source_line(const struct frame_texts *texts, const struct frame *frame, const struct scope *scope,
                             struct output *out);
