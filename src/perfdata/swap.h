/* Turns what a machine of the other byte order wrote into the host's order, in place. */
#pragma once

#include "perfdata/record.h"
#include "perfdata/recording.h"

void swap_attr(union event_attr *attr);

/* Of a record that is still as it was written. */
struct record swapped_record_at(const void *bytes);

/* A whole record lies there. Raw sample data, the sections of FEATURE records and unknown records keep their order. */
void swap_record(const struct recording *recording, uint8_t *bytes);
