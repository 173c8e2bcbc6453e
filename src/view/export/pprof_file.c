#include "view/export/pprof_file.h"

#include <inttypes.h>

enum {
    MOST_ENTRIES = 1 << 23
};

static bool is_table(uint64_t field)
{
    return field <= PPROF_STRING || field == PPROF_PERIOD_TYPE;
}

static bool has_ids(uint64_t field)
{
    return field == PPROF_MAPPING || field == PPROF_LOCATION || field == PPROF_FUNCTION;
}

/* Text can pass for a few fields, but it has no control characters, which the first tags and sizes here are. */
static bool has_control_character(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] < '\t' || (bytes[i] > '\r' && bytes[i] < '\033'))
            return true;
    return false;
}

bool pprof_file_is_likely(const void *bytes, size_t size)
{
    enum {
        ENOUGH_FIELDS = 3,
        COMMENTS = 13
    };
    /* A big-endian recording begins as a table of strings would. */
    if (size >= strlen("2ELIFREP") && memcmp(bytes, "2ELIFREP", strlen("2ELIFREP")) == 0)
        return false;
    struct cursor in = cursor_over(bytes, size);
    size_t fields = 0, checked = 0;
    for (struct protobuf_field field; fields < ENOUGH_FIELDS && protobuf_next(&in, &field); fields++) {
        if (field.id > PPROF_LAST_FIELD || (field.id != COMMENTS && field.has_bytes != is_table(field.id)))
            return false;
        checked = cursor_offset(&in);
    }
    return has_control_character(bytes, checked);
}

struct error *pprof_message_read(struct cursor in, struct pprof_message *message)
{
    *message = (struct pprof_message){0};
    for (struct protobuf_field field; protobuf_next(&in, &field);)
        if (field.id < ARRAY_SIZE(message->numbers))
            message->numbers[field.id] = field.number;
    return cursor_error(&in, "pprof message");
}

static struct error *add_entry(struct pprof_table *table, const struct protobuf_field *field)
{
    if (table->entries.count == MOST_ENTRIES)
        return error_new("one of its tables has more than %d entries", MOST_ENTRIES);
    vec_push(&table->entries, field->bytes);
    if (!has_ids(field->id))
        return NULL;
    struct pprof_message entry;
    TRY(pprof_message_read(field->bytes, &entry));
    if (map_get(&table->index_by_id, entry.numbers[PPROF_ID]).number)
        return error_new("it uses the id %" PRIu64 " twice", entry.numbers[PPROF_ID]);
    map_set_number(&table->index_by_id, entry.numbers[PPROF_ID], table->entries.count);
    return NULL;
}

struct error *pprof_file_read(struct pprof_file *file, const void *bytes, size_t size)
{
    struct cursor in = cursor_over(bytes, size);
    TRY(pprof_message_read(in, &file->profile));
    for (struct protobuf_field field; protobuf_next(&in, &field);)
        if (is_table(field.id) && field.has_bytes)
            TRY(add_entry(&file->tables[field.id], &field));
    return NULL;
}

void pprof_file_free(struct pprof_file *file)
{
    for (size_t i = 0; i < ARRAY_SIZE(file->tables); i++) {
        vec_free(&file->tables[i].entries);
        map_free(&file->tables[i].index_by_id);
    }
}

struct error *pprof_file_find(const struct pprof_file *file, enum pprof_profile_field table, uint64_t id, size_t *index)
{
    static const char *const names[] = {
        [PPROF_MAPPING] = "mapping", [PPROF_LOCATION] = "location", [PPROF_FUNCTION] = "function"};
    uint64_t found = map_get(&file->tables[table].index_by_id, id).number;
    if (!found)
        return error_new("it refers to %s %" PRIu64 ", which it does not hold", names[table], id);
    *index = found - 1;
    return NULL;
}
