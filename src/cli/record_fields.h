/* The options of record that choose what a sample holds. Their settings are a struct sampling_options. */
#pragma once

#include "cli/options.h"

extern const struct option_spec record_field_options[];
