/* Reads what precedes the records of a recording, and the features that follow those of a file. */
#pragma once

#include "base/cursor.h"
#include "perfdata/recording.h"

/* Learns the byte order and the format from the first bytes of the input, which may be too few. */
MUST_USE struct error *read_preamble(struct recording *recording, const uint8_t *bytes, size_t size);

enum completeness {
    RECORDING_WHOLE,
    RECORDING_CUT_SHORT, /* the file is shorter than its header says */
    RECORDING_UNFINISHED /* its recorder never wrote the final header */
};

struct data_section {
    uint64_t offset, size; /* within the file */
    enum completeness completeness;
    bool may_be_compressed;
};

/* For the file format, after read_preamble. The bytes are the whole file, and must live as long as the recording.
 * A damaged feature is skipped with a warning, in which `name` stands for the file. */
MUST_USE struct error *read_file_header(struct recording *recording, const uint8_t *bytes, size_t size,
                                        const char *name, const struct notifier *notifier, struct data_section *out);
