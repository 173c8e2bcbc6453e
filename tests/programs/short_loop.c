/* A loop with a call in it. Each constant marks one instruction. */

static unsigned scramble(unsigned value)
{
    return value ^ 0x5eed;
}

static unsigned churn(unsigned rounds)
{
    unsigned sum = 1;
    do {
        sum *= 0x12345;
        sum = scramble(sum);
        sum += 0x4242;
    } while (--rounds);
    return sum;
}

int main(int count, char **words)
{
    return churn((unsigned)count) == (unsigned)**words;
}
