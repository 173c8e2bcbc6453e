/* Where an SPE record says that its data came from, as the data_src field of a sample. */
#pragma once

#include "perfdata/recording.h"

/* Each design numbers the sources in its own way. Whether the recording's processor does as Arm's Neoverse. */
bool spe_sources_are_known(const struct recording *recording);

struct spe_access {
    bool is_load, is_store;
    uint64_t events, source; /* the payloads of those packets */
};

/* 0 for an operation that is no access. */
uint64_t spe_data_source(const struct spe_access *access, bool sources_are_known);
