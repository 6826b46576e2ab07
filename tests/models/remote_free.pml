/* Freeing into another thread's span: alloc/malloc/mcentral.c, mspan_pop_blocks and
 * mspan_new_small.
 *
 * Claims: a span is destroyed once, with no owner and no allocated block. It is listed at most
 * once, and by its own mcentral. At quiescence, no unowned span is empty, or reusable and unlisted.
 *
 * There is one descriptor. It is reused repeatedly, in either of two mcentrals, while threads with
 * stale pointers still read it. Its first word has two blocks and its second has one. A word is
 * reusable when all its blocks are free. */

#define OWNED 0
#define PARTIAL 1
#define FULL 2

#define MASK(word) (word == 0 -> 3 : 1)
#define LOCK lock[observed_central - 1]

byte free[2];
byte state = OWNED;
byte central; /* 1 or 2, or 0 for none */
bool lock[2];
byte listed;  /* on this mcentral's list */

/* Ghost variables, for the claims. */
bool alive, owned;
byte in_use[2];
byte active_call_count;

/* Each of these reads one word at a time, and sets result. */
inline is_empty() {
    result = free[0] == MASK(0);
    result = result && free[1] == MASK(1)
}

inline has_reusable_word() {
    result = free[0] == MASK(0);
    result = result || free[1] == MASK(1)
}

inline update_span_state() {
    d_step { observed_central = central; result = false; observed_state = 0 }
    if
    :: observed_central == 0
    :: else ->
        d_step { !LOCK; LOCK = true }
#ifdef WITHOUT_CHECKING_THE_CENTRAL_AGAIN
        observed_state = state;
#else
        if
        :: central == observed_central -> observed_state = state
        :: else
        fi;
#endif
        if
        :: observed_state != OWNED -> is_empty()
        :: else
        fi;
        if
        :: result ->
            d_step {
                assert(listed == (observed_state == PARTIAL -> observed_central : 0));
                listed = 0; state = OWNED
            }
            central = 0;
            LOCK = false;
            d_step { assert(alive && !owned && in_use[0] + in_use[1] == 0); alive = false }
        :: else ->
            if
            :: observed_state == FULL -> has_reusable_word()
            :: else
            fi;
            if
            :: result ->
                d_step { assert(!listed && !owned && observed_central == central); listed = observed_central }
                state = PARTIAL
            :: else
            fi;
            LOCK = false
        fi
    fi
}

inline end_call() {
    if
    :: result -> update_span_state()
    :: else
    fi;
    d_step { active_call_count--; result = false; observed_state = 0; observed_central = 0 }
}

/* free_in_word */
inline free_block(word, block) {
#ifdef WITHOUT_READING_THE_STATE_AFTERWARDS
    d_step { in_use[word] & block; in_use[word] = in_use[word] & ~block; active_call_count++; observed_state = state }
    d_step { free[word] = free[word] + block; result = free[word] == MASK(word) }
#else
    d_step {
        in_use[word] & block;
        in_use[word] = in_use[word] & ~block; active_call_count++;
        free[word] = free[word] + block; result = free[word] == MASK(word)
    }
    observed_state = state;
#endif
    if
    :: result && observed_state == FULL
    :: result && observed_state == PARTIAL -> is_empty()
    :: else -> result = false
    fi;
    end_call()
}

inline free_any_block() {
    if
    :: free_block(0, 1)
    :: free_block(0, 2)
    :: free_block(1, 1)
    fi
}

/* mspan_pop_blocks. Others only add bits between its load and its subtraction. */
inline pop_block(word, block) {
    d_step {
        free[word] & block;
        assert(alive && !(in_use[word] & block));
        free[word] = free[word] - block; in_use[word] = in_use[word] | block
    }
}

inline release_span() {
#ifdef WITHOUT_THE_BARRIER_IN_RELEASE
    /* The CPU reorders the loads before the store. */
    active_call_count++;
    has_reusable_word();
    d_step { owned = false; state = FULL }
#else
    d_step { active_call_count++; owned = false; state = FULL }
#ifndef WITHOUT_THE_OWNERS_RECHECK
    has_reusable_word();
#endif
#endif
    end_call()
}

inline new_span(local_central) {
    d_step { !alive; alive = true; owned = true; free[0] = MASK(0) }
    free[1] = MASK(1);
    central = local_central
}

inline pop_partial_span(from) {
    d_step { listed == from && !lock[from - 1]; listed = 0; state = OWNED; assert(!owned); owned = true }
}

active [2] proctype thread() {
    byte observed_central, observed_state;
    bool result;
end:
    do
    ::  if
        :: new_span(1)
        :: new_span(2)
        :: pop_partial_span(1)
        :: pop_partial_span(2)
        fi;
        do
        :: pop_block(0, 1)
        :: pop_block(0, 2)
        :: pop_block(1, 1)
        :: break
        od;
        release_span()
    :: free_any_block()
    od
}

#define IS_EMPTY (free[0] == MASK(0) && free[1] == MASK(1))
#define IS_REUSABLE (free[0] == MASK(0) || free[1] == MASK(1))
#define IS_LOST (alive && !owned && (IS_EMPTY || (IS_REUSABLE && !listed)))

active proctype claim() {
end:
    atomic { active_call_count == 0 && IS_LOST -> assert(false) }
}
