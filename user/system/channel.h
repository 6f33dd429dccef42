/* Packets with descriptors, between dotprof and its children. Nothing here allocates memory. */
#pragma once

#include <stddef.h>

enum {
    PACKET_FDS = 3,
};

struct packet {
    void *head, *tail; /* the second may be NULL */
    size_t head_size, tail_size;
    size_t fd_count;
    int fds[PACKET_FDS];
};

/* 0, or a negative errno. `flags` are those of send. */
int channel_send(int channel, const struct packet *packet, int flags);
/*
 * Fills in the bytes and the descriptors, which the caller closes also on failure; the others
 * become -1. 0; -EPIPE once the other end has gone, or -EMFILE if descriptors were lost.
 */
int channel_receive(int channel, struct packet *packet);
