/* Quantiles and corrections for confidence intervals. */
#pragma once

#include <stddef.h>

/* The value below which a standard normal variable falls with that probability, which is between 0 and 1. */
double normal_quantile(double probability);

/* The same for Student's distribution. The degrees of freedom are positive, and need not be whole. */
double student_quantile(double probability, double degrees);

/* The probability whose quantile bounds each of `count` two-sided intervals, so that all of them hold together but
 * for that risk, however they depend on one another (Bonferroni). For 5% and one interval it is 0.975. */
double simultaneous_probability(double risk, size_t count);

/* Sorts the values, of which there is at least one. */
double median_of(double *values, size_t count);
