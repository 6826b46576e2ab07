/* A producer allocates messages, and a consumer on another thread frees them. They pass through
 * a bounded queue in batches, so that the queue's cost is small relative to the allocator's. */
#include "bench/malloc/block.h"

#include <semaphore.h>

constexpr int BATCH_SIZE = 1024;
constexpr int QUEUE_DEPTH = 16;

struct queue {
    sem_t filled;
    sem_t empty;
    size_t batches;
    uint64_t checksum;
    struct block slots[QUEUE_DEPTH][BATCH_SIZE];
};

static void wait_for_semaphore(sem_t *semaphore) {
    while (sem_wait(semaphore))
        continue;
}

static void *consume(void *arg) {
    struct queue *queue = arg;
    uint64_t checksum = 0;
    for (size_t batch = 0; batch < queue->batches; batch++) {
        wait_for_semaphore(&queue->filled);
        for (size_t i = 0; i < BATCH_SIZE; i++)
            checksum = mix_checksum(checksum, block_free(queue->slots[batch % QUEUE_DEPTH][i]));
        sem_post(&queue->empty);
    }
    queue->checksum = checksum;
    return nullptr;
}

static uint64_t handoff(struct job *job) {
    struct queue *queue = checked_malloc(sizeof *queue);
    sem_init(&queue->filled, 0, 0);
    sem_init(&queue->empty, 0, QUEUE_DEPTH);
    queue->batches = job_count_steps(job, 8000);
    pthread_t consumer = workload_spawn(consume, queue);
    for (size_t batch = 0; batch < queue->batches; batch++) {
        wait_for_semaphore(&queue->empty);
        for (size_t i = 0; i < BATCH_SIZE; i++)
            queue->slots[batch % QUEUE_DEPTH][i] =
                block_new(job_random_size(job, 16, 4), batch + i);
        sem_post(&queue->filled);
    }
    pthread_join(consumer, nullptr);
    uint64_t checksum = queue->checksum;
    free(queue);
    return checksum;
}
WORKLOAD("handoff", handoff);
