#include "runtime/python_walk.h"

#include "runtime/python_reader.h"

#define OWNED_BY_GENERATOR 1
#define OWNED_BY_EVALUATOR 3 /* and above */
#define LAST_OWNER 4
#define REFERENCE_TAGS 3 /* the low bits of a reference, from 3.14 on */

/* One walk along a chain of frames. */
struct chain {
    struct python_walk *walk;
    size_t first;    /* of its frames among the walk's */
    uint64_t state;  /* the thread's */
    uint64_t cframe; /* of the evaluator that runs the next frame, where they are followed */
    bool is_odd;
    bool may_end; /* the last frame can be a root */
};

static size_t frame_size(const struct python_layout *layout)
{
    uint64_t last_word = max_u64(max_u64(layout->frame.previous, layout->frame.code), layout->frame.instruction);
    return max_u64(last_word + 8, max_u64(layout->frame.state + 1, layout->frame.copy + 4));
}

static bool read_word(const struct python_walk *walk, uint64_t address, uint64_t *word)
{
    const uint8_t *bytes = python_snapshot_get(walk->snapshot, address, sizeof *word);
    if (bytes)
        *word = python_word_at(bytes, 0);
    return bytes != NULL;
}

/* The outermost _PyCFrame lies within the thread's state. Any other may have returned, and hold zeros by now. */
static bool is_at_root(const struct chain *chain)
{
    return chain->cframe - chain->state < PYTHON_MAX_HEADER;
}

/* Frames on the data stack stay as they were when they return, and others take their places. */
static bool has_changed(const struct python_walk *walk, uint64_t address, const uint8_t *frame)
{
    const struct python_layout *layout = walk->layout;
    uint64_t offset = address - walk->earlier.address;
    if (offset >= walk->earlier.size || walk->earlier.size - offset < frame_size(layout))
        return false;
    const uint8_t *before = (const uint8_t *)walk->earlier.bytes + offset;
    return python_word_at(before, layout->frame.code) != python_word_at(frame, layout->frame.code) ||
           python_word_at(before, layout->frame.previous) != python_word_at(frame, layout->frame.previous);
}

static struct python_raw_frame *add_frame(struct python_walk *walk, uint64_t address, const uint8_t *bytes)
{
    const struct python_layout *layout = walk->layout;
    vec_push(&walk->frames, (struct python_raw_frame){
                                .address = address,
                                .code = python_word_at(bytes, layout->frame.code) & ~(uint64_t)REFERENCE_TAGS,
                                .instruction = python_word_at(bytes, layout->frame.instruction),
                                .copy = layout->frame.copy ? (uint32_t)python_int_at(bytes, layout->frame.copy) : 0,
                            });
    vec_last(&walk->frames)->is_generator = layout->minor >= 11 && bytes[layout->frame.state] == OWNED_BY_GENERATOR;
    return vec_last(&walk->frames);
}

/* Until 3.10, each frame is an object and has a call of the evaluator to itself. */
static bool visit_object(struct chain *chain, uint64_t address, const uint8_t *bytes)
{
    const struct python_layout *layout = chain->walk->layout;
    bool is_leaf = chain->walk->frames.count == chain->first;
    bool is_running = bytes[layout->frame.state] == (layout->minor == 10 ? 0 : 1);
    int64_t last = python_int_at(bytes, layout->frame.instruction);
    struct python_raw_frame *frame = add_frame(chain->walk, address, bytes);
    frame->instruction = (uint64_t)(layout->minor == 10 || last < 0 ? last : last / 2);
    frame->is_entry = true;
    /* A leaf that has just returned still names its true caller. One in the free list names no running frame. */
    chain->is_odd |= !is_running && !is_leaf;
    chain->may_end = is_running;
    return last >= -1;
}

/* In 3.11, a frame says whether it is an entry. A generator that is being thrown into says so without being one. */
static bool visit_flagged(struct chain *chain, uint64_t address, const uint8_t *bytes)
{
    const struct python_layout *layout = chain->walk->layout;
    uint8_t owner = bytes[layout->frame.state], is_entry = bytes[layout->frame.is_entry];
    uint64_t previous = python_word_at(bytes, layout->frame.previous), outer = 0, outer_frame;
    struct python_raw_frame *frame = add_frame(chain->walk, address, bytes);
    if (owner >= OWNED_BY_EVALUATOR || is_entry > 1)
        return false;
    if (is_entry) {
        if (!read_word(chain->walk, chain->cframe + layout->cframe.previous, &outer) ||
            !read_word(chain->walk, outer + layout->cframe.frame, &outer_frame))
            return false;
        frame->is_entry = outer_frame == previous;
        chain->is_odd |= !frame->is_entry;
    }
    if (frame->is_entry) {
        frame->anchor = chain->cframe;
        chain->cframe = outer;
    }
    chain->may_end = frame->is_entry && (!frame->is_generator || is_at_root(chain));
    return true;
}

/* From 3.12 on, each call of the evaluator puts a frame of its own, on the native stack, below those that it runs. */
static bool visit_owned(struct chain *chain, uint64_t address, const uint8_t *bytes)
{
    struct python_walk *walk = chain->walk;
    uint8_t owner = bytes[walk->layout->frame.state];
    chain->may_end = owner >= OWNED_BY_EVALUATOR;
    if (owner < OWNED_BY_EVALUATOR) {
        add_frame(walk, address, bytes);
    } else if (walk->frames.count > chain->first && !vec_last(&walk->frames)->is_entry) {
        vec_last(&walk->frames)->is_entry = true;
        vec_last(&walk->frames)->anchor = address;
    }
    return owner <= LAST_OWNER;
}

static bool visit(struct chain *chain, uint64_t address, const uint8_t *bytes)
{
    uint32_t minor = chain->walk->layout->minor;
    if (minor <= 10)
        return visit_object(chain, address, bytes);
    if (has_changed(chain->walk, address, bytes))
        return false;
    return minor == 11 ? visit_flagged(chain, address, bytes) : visit_owned(chain, address, bytes);
}

static enum python_verdict follow(struct chain *chain, uint64_t address)
{
    struct python_walk *walk = chain->walk;
    uint64_t landmark = 0; /* moves on at each power of two, so that a cycle meets it */
    chain->first = walk->frames.count;
    chain->may_end = true;
    for (size_t steps = 1; address; steps++) {
        if (address == landmark || steps > 4 * (size_t)PYTHON_MAX_DEPTH)
            return PYTHON_BROKEN;
        if (!(steps & (steps - 1)))
            landmark = address;
        const uint8_t *bytes = python_snapshot_get(walk->snapshot, address, frame_size(walk->layout));
        if (!bytes)
            return PYTHON_BROKEN;
        uint64_t previous = python_word_at(bytes, walk->layout->frame.previous);
        if (!visit(chain, address, bytes))
            return PYTHON_BROKEN;
        if (walk->frames.count > PYTHON_MAX_DEPTH) {
            walk->frames.count = PYTHON_MAX_DEPTH;
            walk->is_truncated = chain->may_end = true;
            break;
        }
        address = previous;
    }
    return !chain->may_end ? PYTHON_BROKEN : chain->is_odd ? PYTHON_ODD : PYTHON_SOUND;
}

/* In 3.10, nothing ties a _PyCFrame to a frame but that there are as many, and one more at the root. */
static void pair_anchors(struct chain *chain)
{
    struct python_walk *walk = chain->walk;
    uint64_t cframe = chain->cframe, outer = 0;
    size_t paired = chain->first;
    while (read_word(walk, cframe + walk->layout->cframe.previous, &outer) && outer && paired < walk->frames.count) {
        walk->frames.items[paired++].anchor = cframe;
        cframe = outer;
    }
    if (paired < walk->frames.count || (outer && !walk->is_truncated))
        for (size_t i = chain->first; i < paired; i++)
            walk->frames.items[i].anchor = 0;
}

enum python_verdict python_walk_thread(struct python_walk *walk, uint64_t address, const uint8_t *state)
{
    const struct python_layout *layout = walk->layout;
    struct chain chain = {.walk = walk, .state = address, .cframe = python_word_at(state, layout->thread.cframe)};
    uint64_t leaf = python_word_at(state, layout->thread.frame);
    if (!layout->thread.frame && !read_word(walk, chain.cframe + layout->cframe.frame, &leaf))
        return PYTHON_BROKEN;
    if (!leaf && !layout->thread.frame && !is_at_root(&chain))
        return PYTHON_BROKEN;
    enum python_verdict verdict = follow(&chain, leaf);
    if (verdict != PYTHON_BROKEN && layout->minor == 10)
        pair_anchors(&chain);
    return verdict;
}
