#include "runtime/python_layout.h"

#include <string.h>

#define FIRST_TABULATED 8
#define FIRST_PUBLISHED 13

/* tests/e2e/test_python_versions.py checks these against the headers of each interpreter that it finds. */
static const struct python_layout tabulated[] = {
    {
        .minor = 8,
        .runtime = {.interpreters = 32},
        .interpreter = {.next = 0, .threads = 8},
        .thread = {.next = 8, .interpreter = 16, .frame = 24, .pthread = 176},
        .frame = {.previous = 24, .code = 32, .instruction = 104, .state = 116},
        .code = {.name = 112, .file = 104, .first_line = 40, .lines = 120},
        .object = {.type = 8, .size = 16, .bytes = 32},
        .string = {.length = 16, .state = 32, .ascii = 48, .compact = 72},
    },
    {
        .minor = 10,
        .runtime = {.interpreters = 32},
        .interpreter = {.next = 0, .threads = 8},
        .thread = {.next = 8, .interpreter = 16, .frame = 24, .cframe = 48, .pthread = 176},
        .cframe = {.previous = 8},
        .frame = {.previous = 24, .code = 32, .instruction = 96, .state = 108},
        .code = {.name = 112, .file = 104, .first_line = 40, .lines = 120},
        .object = {.type = 8, .size = 16, .bytes = 32},
        .string = {.length = 16, .state = 32, .ascii = 48, .compact = 72},
    },
    {
        .minor = 11,
        .runtime = {.interpreters = 40},
        .interpreter = {.next = 0, .threads = 16},
        .thread = {.next = 8, .interpreter = 16, .cframe = 56, .pthread = 152, .tid = 160},
        .cframe = {.frame = 8, .previous = 16},
        .frame = {.previous = 48, .code = 32, .instruction = 56, .is_entry = 68, .state = 69},
        .code = {.name = 128, .file = 112, .first_line = 72, .lines = 136, .instructions = 184},
        .object = {.type = 8, .size = 16, .bytes = 32},
        .string = {.length = 16, .state = 32, .ascii = 48, .compact = 72},
    },
    {
        .minor = 12,
        .runtime = {.interpreters = 40},
        .interpreter = {.next = 0, .threads = 72},
        .thread = {.next = 8, .interpreter = 16, .cframe = 56, .pthread = 136, .tid = 144},
        .cframe = {.frame = 0, .previous = 8},
        .frame = {.previous = 8, .code = 0, .instruction = 56, .state = 70},
        .code = {.name = 128, .file = 112, .first_line = 68, .lines = 136, .instructions = 192},
        .object = {.type = 8, .size = 16, .bytes = 32},
        .string = {.length = 16, .state = 32, .ascii = 40, .compact = 56},
    },
};

/* _Py_DebugOffsets is a row of words: three of its own, then a group for each structure, which begins with that
 * structure's size. These are the places of the groups. */
struct arrangement {
    uint8_t runtime, interpreter, thread, frame, code, object, bytes, string;
};
static const struct arrangement arrangement_13 = {3, 6, 19, 28, 34, 44, 64, 67};
static const struct arrangement arrangement_14 = {3, 6, 22, 31, 39, 50, 74, 77};

enum {
    PUBLISHED_COOKIE,
    PUBLISHED_VERSION,
    PUBLISHED_FREE_THREADED
};

struct publication {
    const uint64_t *words;
    bool is_absurd;
};

/* The offset that a group lists in that place, of a field of that size. */
static uint32_t field(struct publication *in, size_t group, size_t place, size_t size, uint64_t limit)
{
    uint64_t offset = in->words[group + place];
    if (offset % size || offset > limit - sizeof(uint64_t) || offset + size > in->words[group])
        in->is_absurd = true;
    return (uint32_t)offset;
}

static uint32_t near_field(struct publication *in, size_t group, size_t place, size_t size)
{
    return field(in, group, place, size, PYTHON_MAX_HEADER);
}

static uint32_t far_pointer(struct publication *in, size_t group, size_t place)
{
    return field(in, group, place, 8, UINT32_MAX);
}

static void read_states(struct publication *in, const struct arrangement *at, struct python_layout *out)
{
    out->runtime.interpreters = far_pointer(in, at->runtime, 2);
    out->interpreter.next = far_pointer(in, at->interpreter, 2);
    out->interpreter.threads = far_pointer(in, at->interpreter, 3);
    out->thread.next = near_field(in, at->thread, 2, 8);
    out->thread.interpreter = near_field(in, at->thread, 3, 8);
    out->thread.frame = near_field(in, at->thread, 4, 8);
    out->thread.pthread = near_field(in, at->thread, 5, 8);
    out->thread.tid = near_field(in, at->thread, 6, 8);
    out->frame.previous = near_field(in, at->frame, 1, 8);
    out->frame.code = near_field(in, at->frame, 2, 8);
    out->frame.instruction = near_field(in, at->frame, 3, 8);
    out->frame.state = near_field(in, at->frame, 5, 1);
}

static void read_objects(struct publication *in, const struct arrangement *at, struct python_layout *out)
{
    out->code.file = near_field(in, at->code, 1, 8);
    out->code.name = near_field(in, at->code, 3, 8);
    out->code.lines = near_field(in, at->code, 4, 8);
    out->code.first_line = near_field(in, at->code, 5, 4);
    out->code.instructions = near_field(in, at->code, 9, 1);
    out->object.type = near_field(in, at->object, 1, 8);
    out->object.size = near_field(in, at->bytes, 1, 8);
    out->object.bytes = near_field(in, at->bytes, 2, 1);
    out->string.state = near_field(in, at->string, 1, 4);
    out->string.length = near_field(in, at->string, 2, 8);
    out->string.ascii = near_field(in, at->string, 3, 8);
    out->string.compact = out->string.ascii + 16;
    if (out->minor >= 14 && in->words[PUBLISHED_FREE_THREADED]) {
        out->frame.copy = near_field(in, at->frame, 7, 4);
        out->code.copies = near_field(in, at->code, 10, 8);
        out->string.kind_shift = 8;
    }
}

/* Relations that a group out of its expected place would hardly satisfy, and that the readers rely on. */
static bool is_coherent(const struct python_layout *layout)
{
    uint32_t code_end = layout->code.instructions;
    return layout->object.size == layout->object.type + 8 && layout->string.length == layout->object.size &&
           layout->object.bytes > layout->object.size && layout->string.ascii > layout->string.state &&
           layout->string.state > layout->string.length && layout->string.compact + 8 <= PYTHON_MAX_HEADER &&
           layout->thread.tid == layout->thread.pthread + 8 && layout->code.file < layout->code.name &&
           layout->code.name < layout->code.lines && layout->code.lines + 8 <= code_end &&
           layout->code.first_line + 4 <= code_end && layout->code.copies + 8 <= code_end &&
           layout->object.size < layout->code.file;
}

static struct error *read_published(const struct python_binary *binary, struct python_layout *out)
{
    struct publication in = {.words = binary->published};
    const struct arrangement *at = out->minor == 13 ? &arrangement_13 : &arrangement_14;
    read_states(&in, at, out);
    read_objects(&in, at, out);
    if (memcmp(&in.words[PUBLISHED_COOKIE], "xdebugpy", 8) != 0 ||
        in.words[PUBLISHED_VERSION] >> 16 != binary->version || in.is_absurd || !is_coherent(out))
        return error_new("Python 3.%u describes its memory in a way that this sear does not know", out->minor);
    return NULL;
}

struct error *python_layout_find(const struct python_binary *binary, struct python_layout *out)
{
    uint32_t major = binary->version >> 8, minor = binary->version & 0xff;
    if (!binary->version)
        return error_new("this Python is older than 3.%d", FIRST_TABULATED);
    if (major == 3 && minor < FIRST_TABULATED)
        return error_new("Python 3.%u is older than 3.%d", minor, FIRST_TABULATED);
    if (major != 3)
        return error_new("Python %u.%u is unknown to this sear", major, minor);
    if (binary->is_foreign)
        return error_new("this Python 3.%u is not a 64-bit program of this machine", minor);
    if (!binary->runtime)
        return error_new("this Python 3.%u does not export _PyRuntime", minor);
    if (binary->traces_references && minor < FIRST_PUBLISHED)
        return error_new("this Python 3.%u was built with Py_TRACE_REFS, which changes every object", minor);

    *out = (struct python_layout){0};
    for (size_t i = 0; minor < FIRST_PUBLISHED && i < ARRAY_SIZE(tabulated) && tabulated[i].minor <= minor; i++)
        *out = tabulated[i];
    out->minor = minor;
    out->string.kind_shift = 2;
    return minor < FIRST_PUBLISHED ? NULL : read_published(binary, out);
}
