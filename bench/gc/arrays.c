/* Buffers of 32 KiB to 1 MiB and arrays of references a quarter of that size, each written in
 * full and replaced at random. */
#include "bench/gc/bytes.h"

constexpr int WORDS = 256;
constexpr int WORD_SIZE = 16;

struct chunk {
    DUSK_PTR(unsigned char) buffer;
    DUSK_PTR(unsigned char *const) index;
    size_t size;
};
DUSK_TYPE(chunk_type, struct chunk, buffer, index);

static struct chunk *chunk_new(struct job *job, unsigned char *const *words, size_t tag) {
    struct chunk *chunk = DUSK_NEW(chunk_type);
    size_t size = chunk->size = job_random_size(job, 32768, 5);
    DUSK_SET(chunk, buffer, bytes_new_filled(size, tag));
    unsigned char *const *index = DUSK_NEW_REFS(unsigned char, size / 32);
    for (size_t i = 0; i < size / 32; i++)
        DUSK_SET_AT(index, i, words[(tag + i) % WORDS]);
    DUSK_SET(chunk, index, index);
    return chunk;
}

static uint64_t arrays(struct job *job) {
    unsigned char *const *words = DUSK_NEW_REFS(unsigned char, WORDS);
    for (size_t i = 0; i < WORDS; i++)
        DUSK_SET_AT(words, i, bytes_new_filled(WORD_SIZE, i));
    size_t count = job_count_items(job, 380000);
    struct chunk *const *chunks = DUSK_NEW_REFS(struct chunk, count);
    for (size_t i = 0; i < count; i++)
        DUSK_SET_AT(chunks, i, chunk_new(job, words, i));
    uint64_t checksum = 0;
    for (size_t step = job_count_steps(job, 6000); step > 0; step--) {
        size_t i = job_random(job, count);
        const struct chunk *old = chunks[i];
        checksum =
            mix_checksum(checksum, bytes_sum_ends(old->buffer, old->size) +
                                       bytes_sum_ends(old->index[old->size / 32 - 1], WORD_SIZE));
        DUSK_SET_AT(chunks, i, chunk_new(job, words, step));
    }
    return checksum;
}
WORKLOAD("arrays", arrays);
