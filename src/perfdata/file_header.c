#include "perfdata/file_header.h"

#include "perfdata/describe.h"
#include "perfdata/features.h"
#include "perfdata/format.h"
#include "perfdata/tracing_data.h"

#define OLD_MAGIC "PERFFILE"

enum {
    SIZE_WITHOUT_FEATURES = 72,
    SECTION_SIZE = sizeof(struct file_section),
    EVENT_TYPE_SIZE = 72
};

struct file_header {
    uint64_t attr_entry_size;
    struct file_section attrs, data, event_types;
    uint64_t feature_bits[FEATURE_BITS / 64];
};

static struct error *foreign_file(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *magic, *hint;
    } kinds[] = {
        {"\x1f\x8b", "It is compressed with gzip. Unpack it first."},
        {"\x28\xb5\x2f\xfd", "It is compressed with zstd. Unpack it first."},
        {"\3757zXZ", "It is compressed with xz. Unpack it first."},
        {"\177ELF", "It is a program. Profile it with 'sear record -- PROGRAM'."},
        {"DTiJ", "It is a jitdump, which only describes the code of a recording's process."},
    };
    const char *hint = "Name a file that 'sear record' or 'perf record' wrote with -i.";
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (size >= strlen(kinds[i].magic) && memcmp(bytes, kinds[i].magic, strlen(kinds[i].magic)) == 0)
            hint = kinds[i].hint;
    return error_hint(error_new("it is not a perf.data recording"), "%s", hint);
}

static struct error *header_cut_short(const char *where)
{
    return error_hint(error_new("it ends within %s", where), "It was cut short or damaged. Copy or record it again.");
}

struct error *read_preamble(struct recording *recording, const uint8_t *bytes, size_t size)
{
    if (!size)
        return error_hint(error_new("it is empty"), "The recorder failed or has not started. Record it again.");
    struct cursor in = cursor_over(bytes, size);
    uint64_t magic = cursor_u64(&in);
    uint64_t header_size = cursor_u64(&in);
    bool is_old = magic && memcmp(bytes, OLD_MAGIC, sizeof magic) == 0;
    if (!is_old && magic != FILE_MAGIC && magic != __builtin_bswap64(FILE_MAGIC))
        return foreign_file(bytes, size);
    if (in.failed)
        return header_cut_short("its header");
    /* The old magic is the same in both orders. */
    recording->is_swapped = is_old ? header_size > UINT32_MAX : magic != FILE_MAGIC;
    recording->is_pipe_format = (recording->is_swapped ? __builtin_bswap64(header_size) : header_size) == PREAMBLE_SIZE;
    recording->features->format_version = is_old ? 0 : 1;
    return NULL;
}

static struct file_section read_section(struct cursor *in)
{
    struct file_section section = {.offset = cursor_u64(in)};
    section.size = cursor_u64(in);
    return section;
}

/* It has failed if the section is not all there. */
static struct cursor open_section(struct cursor file, struct file_section section)
{
    cursor_seek(&file, section.offset);
    return cursor_slice(&file, section.size);
}

static bool has_bit(const struct file_header *header, unsigned feature)
{
    return header->feature_bits[feature / 64] >> (feature % 64) & 1;
}

static void read_feature_bits(struct cursor *in, struct file_header *header)
{
    for (size_t i = 0; i < ARRAY_SIZE(header->feature_bits); i++)
        header->feature_bits[i] = cursor_u64(in);
    /* The bitmap is made of the producer's longs. A big-endian one of 32 bits shows in where the host name is. */
    if (has_bit(header, FEATURE_HOSTNAME) || !has_bit(header, FEATURE_HOSTNAME + 32))
        return;
    for (size_t i = 0; i < ARRAY_SIZE(header->feature_bits); i++)
        header->feature_bits[i] = header->feature_bits[i] << 32 | header->feature_bits[i] >> 32;
}

static struct error *read_fixed_part(struct cursor in, struct file_header *header)
{
    cursor_u64(&in); /* magic */
    uint64_t size = cursor_u64(&in);
    header->attr_entry_size = cursor_u64(&in);
    header->attrs = read_section(&in);
    header->data = read_section(&in);
    header->event_types = read_section(&in);
    if (size > SIZE_WITHOUT_FEATURES)
        read_feature_bits(&in, header);
    else
        header->feature_bits[0] = 1 << FEATURE_BUILD_ID;
    if (in.failed)
        return header_cut_short("its header");
    if (size < SIZE_WITHOUT_FEATURES || header->attr_entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE ||
        header->attrs.size < header->attr_entry_size)
        return error_hint(error_new("its header is damaged, and describes no events"), "Copy or record it again.");
    return NULL;
}

static struct error *read_events(struct recording *recording, struct cursor file, const struct file_header *header)
{
    struct cursor in = open_section(file, header->attrs);
    size_t room_for_ids = cursor_left(&file); /* lists that overlap could otherwise fill memory */
    while (cursor_left(&in) >= header->attr_entry_size) {
        union event_attr attr;
        read_attr(&in, header->attr_entry_size - SECTION_SIZE, &attr);
        struct event *event = recording_add_event(recording, &attr.attr);
        struct cursor ids = open_section(file, read_section(&in));
        if (ids.failed || cursor_left(&ids) > room_for_ids)
            return header_cut_short("the ids of its events");
        room_for_ids -= cursor_left(&ids);
        while (cursor_left(&ids) >= sizeof(uint64_t))
            recording_add_event_id(recording, event, cursor_u64(&ids));
    }
    return in.failed ? header_cut_short("its list of events") : NULL;
}

/* Returns whether they all lie within the file. */
static bool read_features(struct recording *recording, struct cursor file, const struct file_header *header,
                          const char *name, const struct notifier *notifier)
{
    struct cursor table = file;
    cursor_seek(&table, header->data.offset + header->data.size);
    bool is_whole = true;
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!has_bit(header, feature))
            continue;
        struct cursor in = open_section(file, read_section(&table));
        if (table.failed || in.failed) {
            is_whole = false;
            continue;
        }
        CLEANUP(error_freep) struct error *damage = feature_read(recording, feature, &in);
        if (damage)
            notify_warning(notifier, "%s: skipping %s", name, damage->message);
    }
    return is_whole;
}

/* sear keeps a copy of the formats of tracepoints between the attributes and the data. Mostly this is empty. */
static struct cursor early_formats(struct cursor file, const struct file_header *header)
{
    uint64_t start = header->attrs.offset + header->attrs.size;
    struct cursor gap =
        open_section(file, (struct file_section){start, header->data.offset - min_u64(header->data.offset, start)});
    return tracing_data_begins(gap) ? gap : cursor_over(NULL, 0);
}

static bool has_early_formats(struct cursor file, const struct file_header *header)
{
    struct cursor formats = early_formats(file, header);
    return cursor_left(&formats) > 0;
}

/* perf leaves the size of the data zero until it finishes, and sear leaves out all features but early formats. */
static bool is_unfinished(const struct recording *recording, struct cursor file, const struct file_header *header)
{
    uint64_t any_bit = 0;
    for (size_t i = 0; i < ARRAY_SIZE(header->feature_bits); i++)
        any_bit |= header->feature_bits[i];
    if (header->data.size && any_bit == 1 << FEATURE_TRACING_DATA && has_early_formats(file, header))
        return true;
    if (header->data.size)
        return !any_bit && recording->features->format_version > 0;
    /* Data that is truly empty is followed by the table of features. A record's header is no offset in the file. */
    cursor_seek(&file, header->data.offset);
    struct file_section first_feature = read_section(&file);
    return !any_bit || file.failed || open_section(file, first_feature).failed;
}

struct error *read_file_header(struct recording *recording, const uint8_t *bytes, size_t size, const char *name,
                               const struct notifier *notifier, struct data_section *out)
{
    struct cursor file = cursor_over(bytes, size);
    file.swapped = recording->is_swapped;
    struct file_header header = {0};
    TRY(read_fixed_part(file, &header));
    TRY(read_events(recording, file, &header));
    recording->features->data_offset = header.data.offset;
    recording->features->data_size = header.data.size;

    out->offset = min_u64(header.data.offset, size);
    out->size = size - out->offset;
    if (is_unfinished(recording, file, &header)) {
        out->completeness = RECORDING_UNFINISHED;
        struct cursor formats = early_formats(file, &header);
        if (cursor_left(&formats) && has_bit(&header, FEATURE_TRACING_DATA)) /* a table follows the records */
            out->size = min_u64(out->size, header.data.size);
        if (cursor_left(&formats))
            error_free(feature_read(recording, FEATURE_TRACING_DATA, &formats));
    } else if (header.data.size > out->size) {
        out->completeness = RECORDING_CUT_SHORT;
    } else {
        out->size = header.data.size;
        out->completeness = RECORDING_WHOLE;
        if (!read_features(recording, file, &header, name, notifier))
            notify_warning(notifier, "%s is cut short after its records: names and build ids may be missing", name);
    }
    out->may_be_compressed = has_bit(&header, FEATURE_COMPRESSED) || out->completeness == RECORDING_UNFINISHED;

    for (struct cursor types = open_section(file, header.event_types); cursor_left(&types) >= EVENT_TYPE_SIZE;) {
        struct cursor entry = cursor_slice(&types, EVENT_TYPE_SIZE);
        read_event_type(recording, &entry);
    }
    return NULL;
}
