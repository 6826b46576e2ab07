/** The Java port of gc/trees.c. */
final class Tree {
    private Tree left;
    private Tree right;

    static Tree build(int nodes) {
        Tree tree = new Tree();
        if (nodes >= 3) {
            tree.left = build(nodes / 2);
            tree.right = build((nodes - 1) / 2);
        }
        return tree;
    }

    long count() {
        return left == null ? 1 : 1 + left.count() + right.count();
    }

    static long run(Job job) {
        Tree longLived = build(job.countItems(16) - 1);
        long nodesPerDepth = job.countSteps(6000000);
        long checksum = 0;
        for (int depth = 4; depth <= 16; depth += 4) {
            int nodes = (2 << depth) - 1;
            for (long built = 0; built < nodesPerDepth; built += nodes) {
                checksum = Job.mix(checksum, build(nodes).count());
            }
        }
        return Job.mix(checksum, longLived.count());
    }
}
