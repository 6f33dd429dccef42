#include "system/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union enclosure {
    struct cmsghdr header;
    char room[CMSG_SPACE(PACKET_FDS * sizeof(int))];
};

int channel_send(int channel, const struct packet *packet, int flags)
{
    size_t size = packet->fd_count * sizeof(int);
    union enclosure enclosure = {0};
    enclosure.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&enclosure.header), packet->fds, size);
    struct iovec parts[] = {{packet->head, packet->head_size}, {packet->tail, packet->tail_size}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = 2,
                             .msg_control = size ? &enclosure : NULL,
                             .msg_controllen = size ? CMSG_SPACE(size) : 0};
    return sendmsg(channel, &message, MSG_NOSIGNAL | flags) < 0 ? -errno : 0;
}

int channel_receive(int channel, struct packet *packet)
{
    union enclosure enclosure = {0};
    struct iovec parts[] = {{packet->head, packet->head_size}, {packet->tail, packet->tail_size}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = 2,
                             .msg_control = &enclosure,
                             .msg_controllen = sizeof(enclosure)};
    ssize_t size = recvmsg(channel, &message, MSG_CMSG_CLOEXEC);
    packet->fd_count = size > 0 && message.msg_controllen
                           ? (enclosure.header.cmsg_len - CMSG_LEN(0)) / sizeof(int)
                           : 0;
    memset(packet->fds, -1, sizeof(packet->fds));
    memcpy(packet->fds, CMSG_DATA(&enclosure.header), packet->fd_count * sizeof(int));
    return size <= 0 ? -EPIPE : message.msg_flags & MSG_CTRUNC ? -EMFILE : 0;
}
