/* The receiver's reports that tell a camera what is lost, and that someone is still listening. One thread. */
#pragma once

#include "video/input/rtp/packet.h"

/* Starts zeroed. */
struct rtcp_reporter {
    uint32_t own_source, source;
    uint32_t highest; /* sequence number, with its count of wraps */
    uint32_t received, lost;
    uint32_t received_before, lost_before; /* at the latest report */
    double due;
};

/* Notes a packet that came after `lost` missing ones, and sends a report if one is due. */
void rtcp_note_packet(struct rtcp_reporter *reporter, const struct rtp_packet *packet, int lost,
                      const struct rtp_transport *transport);
