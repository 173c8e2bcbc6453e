/* What a recording says about itself in pieces that a header and the stream of records have in common. */
#pragma once

#include "perfdata/record.h"
#include "perfdata/recording.h"

/* The first word of an EVENT_UPDATE record. */
enum event_update {
    UPDATE_UNIT,
    UPDATE_SCALE,
    UPDATE_NAME,
    UPDATE_CPUS
};

/* An attribute that is stored in that many bytes. Fields that it lacks are zero. */
void read_attr(struct cursor *in, uint64_t size, union event_attr *out);

/* What follows the header of a BUILD_ID record. */
void read_build_id(struct recording *recording, uint16_t misc, struct cursor *in);

/* Names the tracepoint events with that config, unless the file has named them. */
void name_tracepoint(struct recording *recording, uint64_t config, const char *name);

/* An entry of the oldest list of names: a config and a text. */
void read_event_type(struct recording *recording, struct cursor *in);

/* A feature that a record holds. The recording keeps a copy of its bytes. */
MUST_USE struct error *read_streamed_feature(struct recording *recording, uint64_t feature, const uint8_t *bytes,
                                             size_t size);

/* Adds what a tool's record in host byte order says to the recording. Most types say nothing. */
MUST_USE struct error *describe_from_record(struct recording *recording, const struct record *record,
                                            const uint8_t *payload, size_t payload_size);
