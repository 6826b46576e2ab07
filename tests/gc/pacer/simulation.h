/* A numerical model of a program and a collector, driven by the real pacer. */
#pragma once

#include "gc/pacer/pacer.h"

struct simulation {
    /* The test may change these between cycles. */
    struct pacer_settings settings;
    size_t live_bytes;
    double survival_ratio;  /* the share of new bytes that a cycle finds alive */
    double growth_ratio;    /* the share that stays alive, and adds to live_bytes */
    size_t card_work;       /* added to each minor cycle */
    double allocation_rate; /* bytes for each nanosecond that the program runs */
    double background_rate; /* work for each nanosecond, or 0 with no idle core */

    struct pacer pacer;
    bool has_cards;
};

struct cycle_result {
    struct cycle_plan plan;
    size_t end_bytes;    /* the heap's size as marking ended */
    double assist_ratio; /* the share of the work that assists did */
    struct cycle_stats stats;
};

/* 64 MiB live at GOGC=100, with no generations and workers that keep up. */
struct simulation simulation_create(void);

/* Returns the last of `count` cycles. */
struct cycle_result simulation_run(struct simulation *simulation, int count);
