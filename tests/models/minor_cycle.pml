/* Minor cycles with sticky marks and card marking: gc/barrier/card_table.c, dusk_store_ in
 * include/dusk/internal/barrier.h, update_barrier in gc/heap/mutator.c, mark_table_sweep in
 * gc/heap/mark_table.h, and the choice of a full cycle after gc/card_timeout.c has disabled cards.
 *
 * Claim: in any sequence of minor and full cycles, no reachable object is white when marking ends.
 *
 * There are three objects of one pointer each. Object 1 is old and always a root, and the other two
 * are yet to be allocated. Objects 1 and 2 share a card. A pause may fall between the barrier and
 * its store. Sets of objects or cards are bit masks. */

#define OBJECTS 4 /* object 0 is null */
#define BIT(object) ((1 << (object)) & ~1)
#define CARD(object) ((object) == 3 -> 2 : 1)
#define MAX_STORES 3

byte field[OBJECTS];
byte holder, value, saved; /* the mutator's registers */
bool is_store_pending;

byte old = BIT(1), young, allocated_black;
byte white, grey;
byte new_range; /* allocated since the last pause, so the barrier is elided */

bool is_marking;
bool card_marking_enabled = true;
byte active_cards, retired_cards;

#define ROOTS (BIT(1) | BIT(holder) | BIT(value) | BIT(saved))
#define CHILD(set, object) ((set) & BIT(object) -> BIT(field[object]) : 0)
#define WITH_CHILDREN(set) ((set) | CHILD(set, 1) | CHILD(set, 2) | CHILD(set, 3))

/* Marking makes an object old. */
#define SHADE(objects) \
    grey = grey | ((objects) & white); old = old | grey; \
    young = young & ~grey; white = white & ~grey

#ifdef WITHOUT_SWAPPING_THE_TABLES
#define SCANNED_CARDS active_cards
#define SWAP_TABLES skip
#else
#define SCANNED_CARDS retired_cards
#define SWAP_TABLES retired_cards = active_cards; active_cards = 0
#endif

#ifdef WITHOUT_MARKING_CARDS_DURING_A_CYCLE
#define MARKS_CARDS (card_marking_enabled && !is_marking)
#else
#define MARKS_CARDS card_marking_enabled
#endif

#ifdef WITHOUT_RESETTING_THE_NEW_RANGE
#define RESET_NEW_RANGE skip
#else
#define RESET_NEW_RANGE new_range = 0
#endif

proctype mutator() {
    byte store_count, next_object = 2;
end:
    do
    :: value = 1
    :: value = 0
    :: value = field[holder]
    :: saved = field[holder]
    :: d_step { holder = value; value = 0 }
    :: d_step {
            next_object < OBJECTS;
            value = next_object; next_object++;
            new_range = new_range | BIT(value);
            if
            :: is_marking -> allocated_black = allocated_black | BIT(value)
            :: else -> young = young | BIT(value)
            fi
        }
    :: d_step {
            holder != 0 && store_count < MAX_STORES;
            store_count++; is_store_pending = true;
            if
            :: new_range & BIT(holder)
            :: else ->
#ifndef WITHOUT_SHADING_THE_OVERWRITTEN_POINTER
                SHADE(BIT(field[holder]));
#endif
#ifndef WITHOUT_MARKING_CARDS
                active_cards = active_cards | (MARKS_CARDS -> CARD(holder) : 0);
#endif
                skip
            fi
        }
        d_step { field[holder] = value; is_store_pending = false }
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
    od
}

inline scan_card_of(object) {
    d_step { grey = grey | (SCANNED_CARDS & CARD(object) -> old & BIT(object) : 0) }
#ifdef WITHOUT_SCANNING_ALL_CARDS_BEFORE_CLEARING
    SCANNED_CARDS = SCANNED_CARDS & ~CARD(object);
#endif
}

inline first_pause() {
    d_step {
        is_marking = true;
        card_marking_enabled = true;
        white = young | (is_minor -> 0 : old);
        old = old & ~white;
        SWAP_TABLES;
        RESET_NEW_RANGE;
        SHADE(ROOTS | (is_store_pending -> BIT(field[holder]) : 0))
    }
}

/* With the sweep, which no cycle overlaps. */
inline last_pause() {
    d_step {
        grey == 0;
        reachable = WITH_CHILDREN(ROOTS);
        reachable = WITH_CHILDREN(reachable);
        assert((reachable & white) == 0);
        reachable = 0;
        field[2] = (white & BIT(2) -> 0 : field[2]);
        field[3] = (white & BIT(3) -> 0 : field[3]);
        young = allocated_black; allocated_black = 0; white = 0;
        is_marking = false; is_minor = false;
        RESET_NEW_RANGE
    }
}

init {
    byte reachable;
    bool is_minor;
    atomic { run mutator(); run marker() }
    do
    :: card_marking_enabled = false
    ::  if
#ifdef WITHOUT_A_FULL_CYCLE_AFTER_CARDS_WERE_DISABLED
        :: is_minor = true
#else
        :: d_step { card_marking_enabled; is_minor = true }
#endif
        :: true
        fi;
        first_pause();
        if
        :: is_minor -> scan_card_of(1); scan_card_of(2); scan_card_of(3)
        :: else
        fi;
        SCANNED_CARDS = 0;
        last_pause()
    od
}
