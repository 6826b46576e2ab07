/* Mark stack overflow: grey objects for which there is no packet, because mmap has failed.
 *
 * Such an object gets MARK_GREY in its mark byte, and its span joins an intrusive list, so
 * recording it needs no memory. Once the queued packets are consumed, markers rescan the mark bytes
 * of the listed spans for MARK_GREY. Only the objects that overflowed are scanned, each from its
 * start.
 *
 * A marker that saw an object white may overwrite MARK_GREY with phase.old. That marker then scans
 * the whole object itself, so no work is lost.
 *
 * The caller holds the mark queue's lock, except for overflow_list_is_empty. */
#pragma once

#include "gc/mark/packet.h"

/* Records every object that the entry covers. Each is already marked. */
void overflow_list_add(struct grey grey);

/* Fills an empty packet with recorded objects. It may stay empty. */
void overflow_list_fill_packet(struct packet *packet);

bool overflow_list_is_empty(void);
