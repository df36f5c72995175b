/* Orthanc 1.10 has no setting for the address that it listens on. Preloaded, this turns "any" into loopback. */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, __CONST_SOCKADDR_ARG address, socklen_t length) {
    if (address.__sockaddr__->sa_family != AF_INET) return syscall(SYS_bind, socket, address.__sockaddr__, length);
    struct sockaddr_in local = *address.__sockaddr_in__;
    local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return syscall(SYS_bind, socket, &local, sizeof local);
}
