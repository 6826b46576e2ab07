/** The Java port of gc/persistent.c. */
final class Persistent {
    private static final int VERSIONS = 64;

    private final Persistent left;
    private final Persistent right;
    private final int key;
    private final long value;

    private Persistent(Persistent left, Persistent right, int key, long value) {
        this.left = left;
        this.right = right;
        this.key = key;
        this.value = value;
    }

    private static Persistent build(int low, int high) {
        int key = (low + high) >>> 1;
        return low == high ? null : new Persistent(build(low, key), build(key + 1, high), key, key);
    }

    private static Persistent update(Persistent map, int key, long value) {
        if (map == null) {
            return new Persistent(null, null, key, value);
        }
        if (key == map.key) {
            return new Persistent(map.left, map.right, key, value);
        }
        if (key < map.key) {
            return new Persistent(update(map.left, key, value), map.right, map.key, map.value);
        }
        return new Persistent(map.left, update(map.right, key, value), map.key, map.value);
    }

    private static long get(Persistent root, int key) {
        Persistent map = root;
        while (map != null && key != map.key) {
            map = key < map.key ? map.left : map.right;
        }
        return map == null ? 0 : map.value;
    }

    static long run(Job job) {
        int count = job.countItems(32);
        Persistent[] versions = new Persistent[VERSIONS];
        Persistent map = build(0, count);
        long checksum = 0;
        for (long step = job.countSteps(300000); step > 0; step--) {
            int key = job.random(count);
            int version = (int) (step % VERSIONS);
            checksum = Job.mix(checksum, get(versions[version], key));
            map = update(map, key, step);
            versions[version] = map;
        }
        return checksum;
    }
}
