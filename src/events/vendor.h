/* The core events that a processor's maker defines, under perf's names. */
#pragma once

#include "base/error.h"
#include "events/vendor/encoding.h"

/* As perf spells it: "GenuineIntel-6-5E-3", "AuthenticAMD-25-1-1", or an Arm MIDR such as "0x00000000410fd0c0".
 * PERF_CPUID overrides it. `cpu` matters only on Arm, where cores differ. "" if unknown. The caller frees it. */
NEVER_NULL char *vendor_processor_id(unsigned cpu);

/* Every text lives as long as the catalog that it came from. Those from the user's folder are untrusted. */
struct vendor_event {
    const char *name;    /* in lower case */
    const char *terms;   /* "event=0xb7,period=100003,umask=0x1,offcore_rsp=0x10001"; the period is only a default */
    const char *topic;   /* "pipeline", "cache" */
    const char *summary; /* from the user's folder, or NULL */
    const char *description;         /* the same, at length */
    struct vendor_encoding encoding; /* the terms as numbers */
    bool is_deprecated;
};

struct vendor_events {
    const struct vendor_event *items; /* sorted by name */
    size_t count;
};

/* Reads nothing until it is asked. `folder` holds event files in perf's JSON format, which add to the built-in tables
 * and win over them. It may be NULL, and SEAR_PMU_EVENTS overrides it. Not thread-safe. */
NEVER_NULL struct vendor_catalog *vendor_catalog_new(const char *folder);
void vendor_catalog_free(struct vendor_catalog *catalog);
DEFINE_CLEANUP(struct vendor_catalog *, vendor_catalog_free)

/* The events of a core PMU ("cpu", "cpu_core", "cpu_atom", "armv8_pmuv3_0"), of which `cpu` is any one CPU.
 * None for an unknown processor. Only a bad file in the user's folder is an error. */
MUST_USE struct error *vendor_catalog_events(struct vendor_catalog *catalog, const char *pmu, unsigned cpu,
                                             struct vendor_events *events);

/* In any letter case. NULL if there is none. */
const struct vendor_event *vendor_events_find(const struct vendor_events *events, const char *name);
