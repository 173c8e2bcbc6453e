/* Preloaded into a server that has no option for its address, keeps it on the loopback interface. */
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
int bind(int fd, const struct sockaddr *address, socklen_t size)
{
    if (address->sa_family == AF_INET6) {
        struct sockaddr_in6 loopback = *(const struct sockaddr_in6 *)address;
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &loopback.sin6_addr);
        return (int)syscall(SYS_bind, fd, &loopback, size);
    }
    if (address->sa_family == AF_INET) {
        struct sockaddr_in loopback = *(const struct sockaddr_in *)address;
        loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return (int)syscall(SYS_bind, fd, &loopback, size);
    }
    return (int)syscall(SYS_bind, fd, address, size);
}
