/* The write barrier and inline allocation, against a cycle whose two pauses may fall between any
 * two instructions: dusk_store_inline_ and dusk_buffer_allocate_ in include/dusk/internal/,
 * gc/barrier/barrier.c, gc/roots/pending_stores.c, and begin_marking and terminate_marking in
 * gc/cycle.c.
 *
 * Claim: when marking ends, nothing that the program can reach is white.
 *
 * Two threads share a global and three objects of one pointer each. The first two objects start
 * as a list, and the third is yet to be allocated. The threads move pointers between roots at
 * will, and store into the heap twice in all. Sets of objects are masks of bits. */

#define OBJECTS 4 /* object 0 is null */
#define NEW_OBJECT 3
#define BIT(object) ((1 << (object)) & ~1)

#define OFF 0
#define CARD_MARKING 1
#define SHADE 2

byte field[OBJECTS];
byte global;
byte white, grey;

byte barrier;
bool inserting; /* collector=hybrid, and not deletion */
byte pause_epoch;
byte stores;

/* Each thread's registers, and its struct mutator. */
byte holder[2], value[2];
bool slot_in_register[2];
bool in_critical_section[2];
byte satb_buffer[2];

/* Thread 0's allocation buffer, of one slot. */
bool was_refilled, in_buffer, in_new_range;

#define IS_IN_NEW_RANGE(object) (me == 0 && in_new_range && (object) == NEW_OBJECT)
#define IS_SHADED(object) (!inserting || (object) == 0 || IS_IN_NEW_RANGE(object))

#ifdef WITHOUT_CHECKING_THE_PAUSE_EPOCH
#define HAS_PAUSED false
#else
#define HAS_PAUSED (seen_epoch != pause_epoch)
#endif

#define SHADE_ALL(objects) grey = grey | ((objects) & white); white = white & ~grey

/* The second half of either piece of assembly. */
inline finish_store() {
    d_step {
        field[holder[me]] = value[me];
        slot_in_register[me] = false; value[me] = holder[me]; holder[me] = 0; mode = 0; seen_epoch = 0
    }
}

inline store_slow() {
#ifndef WITHOUT_A_CRITICAL_SECTION
    in_critical_section[me] = true;
#endif
    d_step {
        if
        :: barrier == SHADE ->
#ifndef WITHOUT_RECORDING_THE_OLD_POINTER
            satb_buffer[me] = satb_buffer[me] | BIT(field[holder[me]]);
#endif
            satb_buffer[me] = satb_buffer[me] | (IS_SHADED(value[me]) -> 0 : BIT(value[me]))
        :: else
        fi
    }
    atomic { finish_store(); in_critical_section[me] = false }
}

inline store() {
    if
    :: d_step { barrier == OFF; slot_in_register[me] = true }; finish_store()
    :: barrier != OFF ->
        seen_epoch = pause_epoch;
        mode = barrier;
        if
        :: IS_IN_NEW_RANGE(holder[me]) || mode != SHADE
        :: else ->
            if
            :: field[holder[me]] != 0 -> goto out_of_line
            :: else ->
                if
                :: !IS_SHADED(value[me]) -> goto out_of_line
                :: else
                fi
            fi
        fi;
        if
        :: d_step { !HAS_PAUSED; slot_in_register[me] = true }; finish_store()
        :: HAS_PAUSED ->
out_of_line:
            store_slow()
        fi
    fi
}

proctype mutator(bit me) {
    byte seen_epoch, mode;
end:
    do
    :: value[me] = global
    :: value[me] = 0
    :: value[me] = field[value[me]]
    :: global = value[me]
    ::  atomic {
            stores < 2 && value[me] != 0;
            stores++; holder[me] = value[me];
            if :: value[me] = 0 :: value[me] = global :: value[me] = field[global] fi
        }
        if
        :: store()
        :: store_slow() /* as dusk_move and dusk_exchange do */
        fi
    :: d_step { /* allocation_buffer_advance */
            me == 0 && !was_refilled;
            was_refilled = true; in_buffer = true; in_new_range = true;
            white = white | (barrier == SHADE -> 0 : BIT(NEW_OBJECT))
        }
    :: d_step { me == 0 && in_buffer; value[me] = NEW_OBJECT }; in_buffer = false
    od
}

#define REGISTERS (BIT(holder[0]) | BIT(value[0]) | BIT(holder[1]) | BIT(value[1]))
#define PENDING(thread) (slot_in_register[thread] -> BIT(field[holder[thread]]) : 0)
#define CHILD(set, object) ((set) & BIT(object) -> BIT(field[object]) : 0)
#define WITH_CHILDREN(set) ((set) | CHILD(set, 1) | CHILD(set, 2) | CHILD(set, 3))
#define CAN_STOP (!in_critical_section[0] && !in_critical_section[1])

inline scan(object) {
    d_step { grey & BIT(object); grey = grey & ~BIT(object); SHADE_ALL(BIT(field[object])) }
}

inline first_pause() {
    d_step {
        CAN_STOP;
        barrier = SHADE;
        pause_epoch++;
#ifndef WITHOUT_RESETTING_THE_NEW_RANGE
        in_new_range = false;
#endif
#ifndef WITHOUT_BLACKENING_BUFFERS
        white = white & ~(in_buffer -> BIT(NEW_OBJECT) : 0);
#endif
#ifndef WITHOUT_KEEPING_PENDING_STORES
        SHADE_ALL(PENDING(0) | PENDING(1));
#endif
#ifndef WITHOUT_COPYING_ALL_ROOTS_AT_ONCE
        SHADE_ALL(BIT(global));
#endif
        SHADE_ALL(REGISTERS)
    }
#ifdef WITHOUT_COPYING_ALL_ROOTS_AT_ONCE
    d_step { SHADE_ALL(BIT(global)) }
#endif
}

init {
    byte reachable;
    atomic {
        global = 1; field[1] = 2; white = BIT(1) | BIT(2);
        if :: barrier = OFF :: barrier = CARD_MARKING fi;
        if :: inserting = true :: inserting = false fi;
        run mutator(0); run mutator(1)
    }
    first_pause();
    do
    :: scan(1)
    :: scan(2)
    :: scan(3)
    :: d_step { /* the last pause, which is abandoned if the buffers bring more work */
            grey == 0 && CAN_STOP;
#ifndef WITHOUT_FLUSHING_THE_SATB_BUFFERS
            SHADE_ALL(satb_buffer[0] | satb_buffer[1]);
#endif
            satb_buffer[0] = 0; satb_buffer[1] = 0;
            reachable = BIT(global) | REGISTERS;
            reachable = WITH_CHILDREN(reachable);
            reachable = WITH_CHILDREN(reachable);
            assert(grey != 0 || (reachable & white) == 0);
            reachable = 0
        }
    od
}
