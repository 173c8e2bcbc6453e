// Adds up the prices of some orders. See docs/tasks/cpp.md.
#include <cstdio>
#include <map>
#include <string>

using Catalog = std::map<std::string, int>;

static std::string name_of(int number)
{
    return "article number " + std::to_string(number);
}

static int price_of(Catalog catalog, const std::string &name)
{
    return catalog.at(name);
}

int main()
{
    Catalog catalog;
    for (int number = 0; number < 200; number++)
        catalog[name_of(number)] = number;
    long total = 0;
    for (int order = 0; order < 10000; order++)
        total += price_of(catalog, name_of(order % 200));
    std::printf("total %ld\n", total);
}
