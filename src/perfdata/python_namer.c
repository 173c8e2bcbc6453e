#include "perfdata/python_namer.h"

#include "base/path.h"

enum {
    MEMORY_LIMIT = 16 << 20,
    MOST_FILES = 4096 /* each counts once for every process that uses it */
};

struct python_file {
    const char *path;
    uint64_t digest;
};

static void forget_files(struct python_namer *namer)
{
    intern_free(&namer->files);
    vec_free(&namer->sources);
    arena_free(&namer->paths);
}

void python_namer_reset(struct python_namer *namer)
{
    uint64_t forgotten = namer->forgotten + namer->frames.values.count;
    intern_free(&namer->frames);
    forget_files(namer);
    output_free(&namer->key);
    *namer = (struct python_namer){.forgotten = forgotten};
}

static uint64_t digest_of_file(const char *path)
{
    AUTO_FREE char *content = NULL;
    size_t size;
    struct error *error = path_read_untrusted(path, PYTHON_SOURCE_LIMIT, &content, &size);
    uint64_t digest = error ? 0 : python_source_digest(content, size);
    error_free(error);
    return digest;
}

/* Code that came from no file has a name such as <string>. A process that has ended leaves only the plain path. */
static struct python_file examine_file(struct python_namer *namer, int32_t pid, const char *path)
{
    bool is_absolute = path[0] == '/';
    AUTO_FREE char *link = xasprintf("/proc/%d/%s", pid, is_absolute ? "root" : "cwd");
    AUTO_FREE char *as_seen = xasprintf("%s/%s", link, path);
    AUTO_FREE char *folder = realpath(link, NULL);
    uint64_t digest = path[0] == '<' ? 0 : digest_of_file(folder || !is_absolute ? as_seen : path);
    if (!is_absolute && digest && folder)
        return (struct python_file){arena_printf(&namer->paths, "%s/%s", folder, path), digest};
    return (struct python_file){arena_strdup(&namer->paths, path), digest};
}

static struct python_file find_file(struct python_namer *namer, int32_t pid, const char *path)
{
    namer->key.size = 0;
    encode_u32(&namer->key, (uint32_t)pid);
    output_text(&namer->key, path);
    uint32_t number = intern(&namer->files, namer->key.data, namer->key.size);
    if (number == namer->sources.count)
        vec_push(&namer->sources, examine_file(namer, pid, path));
    return namer->sources.items[number];
}

uint64_t python_namer_frame(struct python_namer *namer, int32_t pid, const struct python_place *place,
                            struct output *out, const struct trailer *trailer)
{
    if (namer->frames.arena.allocated + namer->files.arena.allocated > MEMORY_LIMIT)
        python_namer_reset(namer);
    if (namer->sources.count == MOST_FILES)
        forget_files(namer);
    struct python_file file = find_file(namer, pid, place->path);
    struct python_place whole = {place->function, file.path, place->first_line, place->line, file.digest};
    struct output *key = &namer->key;
    key->size = 0;
    encode_u64(key, whole.digest);
    encode_u32(key, whole.first_line);
    encode_u32(key, whole.line);
    encode_string(key, whole.function, 1);
    output_text(key, whole.path);
    size_t known = namer->frames.values.count;
    uint32_t number = intern(&namer->frames, key->data, key->size);
    uint64_t address = MARK_PYTHON + (namer->forgotten + number) * MARK_SIZE;
    if (number == known)
        encode_python_mark(out, address, &whole, trailer);
    return address;
}

uint64_t python_namer_gap(struct python_namer *namer, enum python_gap cause, struct output *out,
                          const struct trailer *trailer)
{
    if (!namer->has_named_gap)
        encode_mark(out, MARK_PYTHON_GAP, MARK_PYTHON_GAP_NAME, trailer);
    namer->has_named_gap = true;
    return MARK_PYTHON_GAP + cause;
}
