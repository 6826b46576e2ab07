import java.util.Arrays;

/** The Java port of gc/forest.c. */
final class Forest {
    private static final int RETAINED_NODES = 63;
    private static final int TEMPORARY_NODES = 255;

    private Forest() {
    }

    private static long replaceTree(Job job, Tree[] trees, int request) {
        int index = job.random(trees.length);
        long checksum = Job.mix(request, trees[index].count());
        trees[index] = Tree.build(RETAINED_NODES);
        return Job.mix(checksum, Tree.build(TEMPORARY_NODES).count());
    }

    static long run(Job job) {
        Tree[] trees = new Tree[job.countItems(RETAINED_NODES * 16)];
        Arrays.setAll(trees, i -> Tree.build(RETAINED_NODES));
        return Schedule.runRequests(job, request -> replaceTree(job, trees, request));
    }
}
