/* The numbers of the fields in pprof's profile.proto, and the words that have a meaning in it. */
#pragma once

enum pprof_profile_field {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE,
    PPROF_MAPPING,
    PPROF_LOCATION,
    PPROF_FUNCTION,
    PPROF_STRING,
    PPROF_START = 9,
    PPROF_DURATION,
    PPROF_PERIOD_TYPE,
    PPROF_PERIOD,
    PPROF_DEFAULT_TYPE = 14,
    PPROF_LAST_FIELD
};

enum pprof_type_field {
    PPROF_TYPE_NAME = 1,
    PPROF_TYPE_UNIT
};

enum pprof_sample_field {
    PPROF_SAMPLE_LOCATIONS = 1,
    PPROF_SAMPLE_VALUES,
    PPROF_SAMPLE_LABEL
};

enum pprof_label_field {
    PPROF_LABEL_KEY = 1,
    PPROF_LABEL_TEXT,
    PPROF_LABEL_NUMBER
};

/* Of a mapping, a location and a function alike. */
enum {
    PPROF_ID = 1
};

enum pprof_mapping_field {
    PPROF_MAPPING_START = 2,
    PPROF_MAPPING_LIMIT,
    PPROF_MAPPING_OFFSET,
    PPROF_MAPPING_FILE,
    PPROF_MAPPING_BUILD_ID,
    PPROF_MAPPING_HAS_FUNCTIONS,
    PPROF_MAPPING_HAS_FILES,
    PPROF_MAPPING_HAS_LINES,
    PPROF_MAPPING_HAS_INLINES
};

enum pprof_location_field {
    PPROF_LOCATION_MAPPING = 2,
    PPROF_LOCATION_ADDRESS,
    PPROF_LOCATION_LINE
};

enum pprof_line_field {
    PPROF_LINE_FUNCTION = 1,
    PPROF_LINE_NUMBER
};

enum pprof_function_field {
    PPROF_FUNCTION_NAME = 2,
    PPROF_FUNCTION_SYMBOL,
    PPROF_FUNCTION_FILE
};

#define PPROF_COUNTS_TYPE "samples"
#define PPROF_CPU_TYPE "cpu"
#define PPROF_UNKNOWN_TYPE "weight"
#define PPROF_THREAD_LABEL "thread"
#define PPROF_PID_LABEL "pid"
#define PPROF_TID_LABEL "tid"
