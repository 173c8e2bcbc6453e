#include "runtime/growing_map.h"

#include <fcntl.h>

#include "base/hash.h"
#include "base/text.h"

static bool notice_change(struct growing_map *map, const struct jit_place *place)
{
    struct stat status;
    if (place->folder < 0 || fstatat(place->folder, text_base_name(place->path), &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    bool is_same = status.st_size == map->seen_size && status.st_mtim.tv_sec == map->seen_change.tv_sec &&
                   status.st_mtim.tv_nsec == map->seen_change.tv_nsec;
    map->seen_size = status.st_size;
    map->seen_change = status.st_mtim;
    return !is_same;
}

static void take_new_lines(struct growing_map *map, const struct jit_file *file, struct jit_table **table)
{
    const char *last_newline = memrchr(file->bytes, '\n', file->size);
    size_t end = last_newline ? (size_t)(last_newline + 1 - file->bytes) : 0;
    size_t start = map->size <= end && hash_bytes(file->bytes, map->size) == map->hash ? map->size : 0;
    map->size = end;
    map->hash = hash_bytes(file->bytes, end);
    if (start < end)
        *table = jit_table_add_perf_map(*table, xmemdup(file->bytes + start, end - start), end - start);
}

struct error *growing_map_catch_up(struct growing_map *map, const struct jit_writer *writer, struct jit_table **table)
{
    CLEANUP(jit_place_close) struct jit_place place = jit_place_open(writer);
    if (!notice_change(map, &place))
        return NULL;
    struct jit_file file = {0};
    struct error *error = jit_place_read(&place, &file);
    if (!error)
        take_new_lines(map, &file, table);
    free(file.bytes);
    return error;
}
