#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_FRACTION_TERMS = 1000,
    BISECTIONS = 60
};

/* From here on, Student's distribution is the normal one to six digits. */
#define NORMAL_DEGREES 1e7

/* lgamma itself writes a global. */
static double log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

/* The regularised incomplete beta function, by the continued fraction of DLMF 8.17.22. */
static double incomplete_beta(double x, double a, double b)
{
    if (x > (a + 1) / (a + b + 2))
        return 1 - incomplete_beta(1 - x, b, a);
    double fraction = 1, numerators = 1, denominators = 0;
    for (int term = 1; term < MAX_FRACTION_TERMS; term++) {
        double m = floor(term / 2.0);
        double factor = (term % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + term - 1) * (a + term));
        denominators = 1 / (1 + factor * denominators);
        numerators = 1 + factor / numerators;
        fraction *= numerators * denominators;
        if (fabs(numerators * denominators - 1) < 1e-14)
            break;
    }
    return exp(log_gamma(a + b) - log_gamma(a) - log_gamma(b) + a * log(x) + b * log1p(-x)) / (a * fraction);
}

/* The probability of exceeding a value that is not negative. */
static double upper_tail(double value, double degrees)
{
    if (degrees >= NORMAL_DEGREES)
        return erfc(value / M_SQRT2) / 2;
    return incomplete_beta(degrees / (degrees + value * value), degrees / 2, 0.5) / 2;
}

double student_quantile(double probability, double degrees)
{
    double tail = fmin(probability, 1 - probability), low = 0, high = 1;
    while (isfinite(high) && upper_tail(high, degrees) > tail)
        high *= 2;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        if (upper_tail(middle, degrees) > tail)
            low = middle;
        else
            high = middle;
    }
    return probability < 0.5 ? -low : low;
}

double normal_quantile(double probability)
{
    return student_quantile(probability, INFINITY);
}

double simultaneous_probability(double risk, size_t count)
{
    return 1 - risk / 2 / (double)(count ? count : 1);
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
