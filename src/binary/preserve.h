/* Puts into the build-id cache what a later analysis will need of one module of a recording. */
#pragma once

#include "binary/debuginfod.h"
#include "binary/locate.h"

/* A copy of the binary, by its build id or else by its fingerprint. */
MUST_USE struct error *preserve_binary(const char *directory, const struct binary_identity *identity,
                                       const struct binary *binary);

/* The binary and its debug file, each only if it is not to be found here and the servers have it. */
MUST_USE struct error *preserve_downloads(const char *directory, const struct binary_identity *identity,
                                          struct debuginfod *servers);
