/* Counts the primes below 30,000. See docs/first-profile.md. */
#include <stdbool.h>
#include <stdio.h>

static bool is_prime(int number)
{
    for (int divisor = 2; divisor < number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

int main(void)
{
    int count = 0;
    for (int number = 2; number < 30000; number++)
        count += is_prime(number);
    printf("%d primes\n", count);
}
