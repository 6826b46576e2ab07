/* Marking by incremental update: gc/incremental.c, gc/barrier/dirty_pages.c,
 * uffd_wp_take_dirty_pages in gc/barrier/uffd_wp.c, and run_termination_pause in gc/cycle.c.
 *
 * Claim: at the pause that takes the snapshot, nothing that the program can reach is white.
 *
 * There are three objects of one pointer each, on pages of their own. They are all conservative
 * or all typed. The first two start as a list, and the third is allocated white. A marker's
 * store of a mark may stay unseen by a pass while it continues to read a conservative object.
 * Sets are masks of bits. */

#define OBJECTS 4 /* object 0 is null */
#define NEW_OBJECT 3
#define BIT(object) ((1 << (object)) & ~1)

bool are_conservative;
byte field[OBJECTS];
byte global, holder, value; /* the roots */
byte white = BIT(1) | BIT(2) | BIT(NEW_OBJECT), grey;
byte unseen; /* marked, in the marker's store buffer */

byte satb_buffer;
byte dirty = BIT(1) | BIT(2) | BIT(NEW_OBJECT); /* pages that are not protected */
byte taken;                                  /* by a pass, and not yet rescanned */
bool in_critical_section, stopped;

#define ROOTS (BIT(global) | BIT(holder) | BIT(value))
#define SHADE(objects) \
    unseen = unseen | (are_conservative -> (objects) & white : 0); \
    grey = grey | ((objects) & white); white = white & ~grey

proctype mutator() {
    byte stores;
    bool has_allocated;
end:
    do
    :: d_step { !stopped; value = global }
    :: d_step { !stopped; value = field[holder] }
    :: d_step { !stopped; holder = value; value = 0 }
    :: d_step { !stopped; global = value }
    :: d_step { !stopped && !has_allocated; has_allocated = true; value = NEW_OBJECT }
    :: d_step {
            !stopped && are_conservative && holder != 0 && stores < 2;
            stores++; dirty = dirty | BIT(holder); field[holder] = value
        }
    :: d_step { /* every store is out of line, in a critical section */
            !stopped && !are_conservative && holder != 0 && stores < 2;
            stores++; in_critical_section = true;
#ifndef WITHOUT_RECORDING_THE_NEW_POINTER
            satb_buffer = satb_buffer | BIT(value)
#endif
        }
        d_step { field[holder] = value; in_critical_section = false }
    od
}

inline scan(object) {
    d_step { grey & BIT(object); grey = grey & ~BIT(object); SHADE(BIT(field[object])) }
}

proctype marker() {
end:
    do
    :: scan(1)
    :: scan(2)
    :: scan(3)
    :: unseen = 0
    od
}

inline run_pass() {
    d_step { taken = (are_conservative -> dirty : 0); dirty = 0 }
#ifndef WITHOUT_THE_BARRIER_ON_EVERY_THREAD
    unseen = 0;
#endif
    d_step { grey = grey | (taken & ~white & ~unseen); taken = 0 }
}

/* A marker leaves under the queue's lock, which shows its marks. */
#define IS_DRAINED (grey == 0 && unseen == 0)
#define CHILD(set, object) ((set) & BIT(object) -> BIT(field[object]) : 0)
#define WITH_CHILDREN(set) ((set) | CHILD(set, 1) | CHILD(set, 2) | CHILD(set, 3))

init {
    byte reachable;
    atomic {
        global = 1; field[1] = 2;
        if :: are_conservative = false :: are_conservative = true fi;
        SHADE(ROOTS); /* the first pause */
        run mutator(); run marker()
    }
    do
    :: are_conservative -> run_pass()
    :: d_step { IS_DRAINED && !in_critical_section; stopped = true }
#ifndef WITHOUT_READING_THE_ROOTS_AGAIN
        d_step { SHADE(ROOTS) }
#endif
        d_step { SHADE(satb_buffer); satb_buffer = 0 }
#ifndef WITHOUT_A_PASS_IN_THE_PAUSE
        run_pass();
#endif
        if
        :: d_step {
                IS_DRAINED;
                reachable = WITH_CHILDREN(ROOTS);
                reachable = WITH_CHILDREN(reachable);
                assert((reachable & white) == 0);
                reachable = 0
            }
        :: true /* the pause times out */
        fi;
        stopped = false
    od
}
