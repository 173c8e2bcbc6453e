/* Gives the made-up recordings of the sort keys' tests their functions, lines and variables. It is never run. */
long table[64] __attribute__((aligned(64))) = {1};

long leaf(long index)
{
    return table[index];
}

long middle(long index)
{
    return leaf(index) + 2;
}

int main(void)
{
    return (int)middle(1);
}
