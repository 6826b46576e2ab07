/** The Java port of gc/cache.c. */
final class Cache {
    private Cache() {
    }

    private static final class Entry {
        final byte[] text;
        final int key;

        Entry(Job job, int key) {
            text = job.randomText(16, 7, key);
            this.key = key;
        }
    }

    static long run(Job job) {
        Entry[] table = new Entry[job.countItems(490)];
        for (int i = 0; i < table.length; i++) {
            table[i] = new Entry(job, 2 * i);
        }
        long checksum = 0;
        for (long step = job.countSteps(4000000); step > 0; step--) {
            int key = job.random(2 * table.length);
            Entry entry = table[key / 2];
            if (entry.key != key) {
                entry = new Entry(job, key);
                table[key / 2] = entry;
            }
            checksum = Job.mix(checksum, Job.sumEnds(entry.text));
        }
        return checksum;
    }
}
