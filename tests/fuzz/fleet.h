/* The input of the fleet's target. Each piece is a message from NATS: its route in one byte, its subject and
 * a zero, for a chunk the texts of its four headers with a zero after each, and its payload. */
#pragma once

enum route { ROUTE_CAMERAS, ROUTE_DAEMONS, ROUTE_CHUNK, ROUTE_EVENT, ROUTE_END, ROUTES };
