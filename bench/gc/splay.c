/* A splay tree of steady size. Every operation rewrites the pointers of old nodes. */
#include "bench/gc/bytes.h"

constexpr int KEY_RANGE = 1 << 30;
constexpr int PAYLOAD_SIZE = 208;

struct splay {
    DUSK_PTR(struct splay) child[2];
    DUSK_PTR(unsigned char) payload;
    size_t key;
};
DUSK_TYPE(splay_type, struct splay, child, payload);

/* Top down. Brings the key, or a neighbour of it, to the root. */
static struct splay *splay(struct splay *root, size_t key) {
    struct splay header = {0};
    struct splay *last[2] = {&header, &header}; /* of the trees that grow on the other side */
    while (key != root->key) {
        size_t side = key > root->key;
        struct splay *next = root->child[side];
        if (next && key != next->key && (key > next->key) == side) {
            DUSK_SET(root, child[side], next->child[!side]);
            DUSK_SET(next, child[!side], root);
            root = next;
            next = root->child[side];
        }
        if (!next)
            break;
        DUSK_SET(last[side], child[side], root);
        last[side] = root;
        root = next;
    }
    for (size_t side = 0; side < 2; side++) {
        DUSK_SET(last[side], child[side], root->child[!side]);
        DUSK_SET(root, child[!side], header.child[side]);
    }
    return root;
}

static struct splay *insert(struct splay *root, size_t key) {
    struct splay *node = DUSK_NEW(splay_type);
    node->key = key;
    DUSK_SET(node, payload, bytes_new_filled(PAYLOAD_SIZE, key));
    if (root) {
        root = splay(root, key);
        size_t side = key > root->key;
        DUSK_SET(node, child[side], root->child[side]);
        DUSK_SET(node, child[!side], root);
        DUSK_SET(root, child[side], nullptr);
    }
    return node;
}

static struct splay *remove_root(const struct splay *root) {
    if (!root->child[0])
        return root->child[1];
    struct splay *maximum = splay(root->child[0], KEY_RANGE);
    DUSK_SET(maximum, child[1], root->child[1]);
    return maximum;
}

static uint64_t splay_tree(struct job *job) {
    struct splay *root = insert(nullptr, 0);
    for (size_t i = job_count_items(job, sizeof(struct splay) + PAYLOAD_SIZE); i > 0; i--)
        root = insert(root, job_random(job, KEY_RANGE));
    uint64_t checksum = 0;
    for (size_t step = job_count_steps(job, 600000); step > 0; step--) {
        root = insert(root, job_random(job, KEY_RANGE));
        root = splay(root, job_random(job, KEY_RANGE));
        checksum = mix_checksum(checksum, root->key + bytes_sum_ends(root->payload, PAYLOAD_SIZE));
        root = remove_root(root);
    }
    return checksum;
}
WORKLOAD("splay", splay_tree);
