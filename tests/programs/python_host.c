/* Works for a while without Python, then loads the libpython that it is given and runs the other arguments in it. */
#include <dlfcn.h>
#include <time.h>

int main(int count, char **arguments)
{
    while (clock() < CLOCKS_PER_SEC / 20)
        continue;
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    int (*run)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "Py_BytesMain") : NULL;
    return run ? run(count - 2, arguments + 2) : 1;
}
